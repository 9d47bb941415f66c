/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the unit, pod and container in a cgroup's path.  The runtimes spell
 * them so, with the systemd driver and with the cgroupfs one:
 *
 *	kubelet		kubepods-burstable-podUID.slice	podUID
 *	Docker		docker-ID.scope			ID
 *	containerd	cri-containerd-ID.scope		ID, or
 *					kubepods-podUID.slice:cri-containerd:ID
 *	CRI-O		crio-ID.scope			crio-ID
 *	Podman		libpod-ID.scope			libpod-ID
 */

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "core/cgroup_labels.h"
#include "proto/value.h"

#define HEX "0123456789abcdef"
#define ID_LENGTH 64
#define UID_LENGTH 36
#define STATIC_UID_LENGTH 32 /* a static pod has a hash instead */

static bool
ends_with(const char *name, const char *suffix)
{
	size_t len = strlen(name), tail = strlen(suffix);

	return (len > tail && strcmp(name + len - tail, suffix) == 0);
}

/* systemd puts "_" before a name that could be taken for a control file. */
static void
find_unit(const char *name, struct cgroup_labels *labels)
{
	static const char *const types[] = { ".service", ".scope", ".slice",
		".socket", ".mount", ".swap" };

	for (size_t i = 0; i < nitems(types); i++)
		if (ends_with(name, types[i]))
			strlcpy(labels->unit, name + (name[0] == '_'),
			    sizeof(labels->unit));
}

/* In a slice's name a dash means nesting, so the uid has "_" in its place. */
static void
find_pod(const char *name, struct cgroup_labels *labels)
{
	const char *uid =
	    strncmp(name, "pod", 3) == 0 ? name : strstr(name, "-pod");
	size_t len;

	if (uid == NULL)
		return;
	uid += strlen("pod") + (*uid == '-');
	len = strspn(uid, HEX "-_");
	if ((len != UID_LENGTH && len != STATIC_UID_LENGTH) ||
	    (uid[len] != '\0' && strncmp(uid + len, ".slice", 6) != 0))
		return;
	strlcpy(labels->pod_uid, uid, len + 1);
	for (char *p = labels->pod_uid; (p = strchr(p, '_')) != NULL;)
		*p = '-';
}

/* The cgroup of conmon, which watches a container from outside, has its id. */
static void
find_container(const char *name, struct cgroup_labels *labels)
{
	size_t len =
	    strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);
	const char *id;

	if (len < ID_LENGTH || strstr(name, "-conmon-") != NULL)
		return;
	id = name + len - ID_LENGTH;
	if (strspn(id, HEX) == ID_LENGTH &&
	    (id == name || id[-1] == '-' || id[-1] == ':'))
		strlcpy(labels->container_id, id, ID_LENGTH + 1);
}

void
cgroup_labels_of(const char *path, struct cgroup_labels *labels)
{
	char name[NAME_MAX + 1];
	size_t len;

	labels->unit[0] = labels->pod_uid[0] = labels->container_id[0] = '\0';
	for (; *path != '\0'; path += len + (path[len] == '/')) {
		len = strcspn(path, "/");
		snprintf(name, sizeof(name), "%.*s", (int)len, path);
		find_unit(name, labels);
		find_pod(name, labels);
		find_container(name, labels);
	}
}
