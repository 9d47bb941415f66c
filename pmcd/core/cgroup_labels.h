/* SPDX-License-Identifier: BSD-2-Clause */

/* What a cgroup's path says about the service or container in it. */

#ifndef PMCD_CORE_CGROUP_LABELS_H
#define PMCD_CORE_CGROUP_LABELS_H

#include <limits.h>

/* Each comes from the deepest part of the path that gives one, or is empty. */
struct cgroup_labels {
	char unit[NAME_MAX + 1]; /* systemd's */
	char pod_uid[36 + 1];	 /* as Kubernetes shows it, with dashes */
	char container_id[64 + 1];
};

void cgroup_labels_of(const char *path, struct cgroup_labels *);

#endif
