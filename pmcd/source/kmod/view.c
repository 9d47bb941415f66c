/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <unistd.h>

#include "os/device.h"
#include "source/grant.h"
#include "source/kmod/demand.h"
#include "source/kmod/module.h"
#include "source/kmod/view.h"

_Static_assert(PROTO_SELF_MAX <= PMK_VIEW_SLOTS, "one view shows all rows");

struct view {
	LIST_ENTRY(view) link;
	const struct tasks *tasks;
	uint32_t id;
	int fd;
};

static LIST_HEAD(, view) views = LIST_HEAD_INITIALIZER(views);

void
grant_view(struct grants *grants, const struct session *session)
{
	const struct tasks *tasks = session->target.tasks;
	struct grant grant = { .kind = "view", .nfds = 1 };
	struct pmk_view request = { 0 };
	struct view *view;

	for (unsigned r = 0; r < session->nrows; r++) {
		const struct row *row = &session->rows[r];
		const struct claim *claim;

		if (row->ref == NULL || row->ref->group->source != &kmod_source)
			continue;
		claim = row->ref->group->instances[0]->handle;
		request.slots[request.nslots++] =
		    claim->slots[row->member]->number;
		grant.rows[grant.nrows++] = r;
	}
	if (grant.nrows == 0 || tasks->count != 1 ||
	    (view = malloc(sizeof(*view))) == NULL)
		return;
	request.tid = (uint32_t)tasks->list[0].tid;
	/* A thread that has all the views it may have is no cause for a log. */
	if (device_ioctl(module_fd(), PMK_VIEW, &request) == -1) {
		free(view);
		return;
	}
	*view =
	    (struct view){ .tasks = tasks, .id = request.id, .fd = request.fd };
	LIST_INSERT_HEAD(&views, view, link);
	grant.fds[0] = view->fd;
	grants->list[grants->count++] = grant;
}

void
view_revoke(const struct tasks *tasks)
{
	struct view *view;

	if (tasks == NULL || !tasks->granted)
		return;
	LIST_FOREACH(view, &views, link)
		if (view->tasks == tasks)
			break;
	if (view == NULL)
		return;
	module_drop(view->id);
	close(view->fd);
	LIST_REMOVE(view, link);
	free(view);
}
