/* SPDX-License-Identifier: BSD-2-Clause */

#include "session/errand.h"
#include "method/table.h"

struct client_session *
errand_open(const struct errand *errand, json_t *params, struct fault *fault)
{
	struct conn conn = {
		.fd = -1, .peer = errand->peer, .user = user_hold(errand->owner)
	};
	struct call call = {
		.conn = &conn, .params = params, .errand = errand
	};

	if (conn.user == NULL || params == NULL)
		(void)fail_memory(&call.fault);
	else
		method_call(&call, "session.open");
	if (conn.user != NULL)
		user_release(conn.user);
	*fault = call.fault;
	return (call.entry);
}
