/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the paths of the cgroups that a sampling session has lately met. */

#include <sys/tree.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access/sample_cgroups.h"
#include "os/task_cgroup.h"

/* Beyond this all paths are forgotten, and those still in use learnt again. */
#define BYTES_MAX ((size_t)1 << 20)

struct cgroup_path {
	RB_ENTRY(cgroup_path) node;
	uint64_t id;
	char text[]; /* as the peer sees it; "" if it does not */
};

struct sample_cgroups {
	const struct peer *peer;
	int descriptor;
	RB_HEAD(cgroup_paths, cgroup_path) paths;
	size_t bytes;
};

static int
compare(const struct cgroup_path *a, const struct cgroup_path *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

RB_PROTOTYPE(cgroup_paths, cgroup_path, node, compare)
RB_GENERATE(cgroup_paths, cgroup_path, node, compare)

struct sample_cgroups *
sample_cgroups_new(const struct peer *peer)
{
	struct sample_cgroups *cgroups;

	if (peer->cgroup_root_unknown ||
	    (cgroups = calloc(1, sizeof(*cgroups))) == NULL)
		return (NULL);
	cgroups->peer = peer;
	if ((cgroups->descriptor = task_cgroup_open()) != -1)
		return (cgroups);
	free(cgroups);
	return (NULL);
}

static void
forget_paths(struct sample_cgroups *cgroups)
{
	struct cgroup_path *path, *next;

	RB_FOREACH_SAFE(path, cgroup_paths, &cgroups->paths, next) {
		RB_REMOVE(cgroup_paths, &cgroups->paths, path);
		free(path);
	}
	cgroups->bytes = 0;
}

void
sample_cgroups_free(struct sample_cgroups *cgroups)
{
	if (cgroups == NULL)
		return;
	forget_paths(cgroups);
	close(cgroups->descriptor);
	free(cgroups);
}

static const struct cgroup_path *
find_path(struct sample_cgroups *cgroups, uint64_t id)
{
	struct cgroup_path key = { .id = id };

	return (RB_FIND(cgroup_paths, &cgroups->paths, &key));
}

/* A path for which there is no memory is unknown, like any other. */
static void
add_path(struct sample_cgroups *cgroups, uint64_t id, const char *text)
{
	const char *root = cgroups->peer->cgroup_root;
	struct cgroup_path *path;
	size_t size;

	if (root != NULL && (text = cgroup_path_below(text, root)) == NULL)
		text = "";
	size = strlen(text) + 1;
	if (cgroups->bytes > BYTES_MAX)
		forget_paths(cgroups);
	if ((path = malloc(sizeof(*path) + size)) == NULL)
		return;
	path->id = id;
	memcpy(path->text, text, size);
	if (RB_INSERT(cgroup_paths, &cgroups->paths, path) != NULL)
		free(path);
	else
		cgroups->bytes += sizeof(*path) + size;
}

void
sample_cgroups_look(struct sample_cgroups *cgroups,
    struct cgroup_sighting *sighting, struct task task, uint64_t now)
{
	char text[PATH_MAX];
	uint64_t id = task_cgroup(cgroups->descriptor, task, text);

	sighting->time_ns = now;
	if (id == 0)
		return;
	sighting->id = id;
	if (find_path(cgroups, id) == NULL)
		add_path(cgroups, id, text);
}

/* One look serves all the samples that were taken before it. */
uint64_t
sample_cgroups_find(struct sample_cgroups *cgroups,
    struct cgroup_sighting *sighting, const struct record *sample, uint64_t now,
    const char **text)
{
	const struct cgroup_path *path = find_path(cgroups, sample->cgroup);

	if (path == NULL && sample->time_ns >= sighting->time_ns)
		sample_cgroups_look(cgroups, sighting, sample->task, now);
	if (path == NULL)
		path = find_path(cgroups,
		    sample->cgroup != 0 ? sample->cgroup : sighting->id);
	*text = path != NULL ? path->text : "";
	return (**text != '\0' ? path->id : 0);
}
