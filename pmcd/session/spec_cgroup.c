/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses the cgroups of a target, which are in the client's namespace. */

#include <stdlib.h>
#include <string.h>

#include "os/cgroup.h"
#include "session/spec_cgroup.h"

/* A lone string is taken as an array of one. */
static const char *
text_at(const json_t *cgroups, size_t i)
{
	return (json_string_value(
	    json_is_array(cgroups) ? json_array_get(cgroups, i) : cgroups));
}

static size_t
count_of(const json_t *cgroups)
{
	return (json_is_array(cgroups) ? json_array_size(cgroups) : 1);
}

static int
parse_patterns(struct cgroup_patterns *patterns, const json_t *cgroups,
    const char *root, struct fault *fault)
{
	for (size_t i = 0; i < count_of(cgroups); i++) {
		const char *text = text_at(cgroups, i);

		if (text == NULL)
			return (fail(fault, FAULT_BAD_TARGET,
			    "\"cgroup\" must be a string, or an array of them"));
		if (cgroup_patterns_add(patterns, root, text, fault) == -1 ||
		    cgroup_check_path(text + (text[0] == '!'), fault) == -1)
			return (-1);
	}
	/* Brackets can spell "..", which must not lead out of the namespace. */
	for (size_t i = 0; i < patterns->count; i++)
		if (patterns->items[i].parent[0] != '\0' &&
		    cgroup_check_path(patterns->items[i].parent, fault) == -1)
			return (-1);
	if (patterns->count == patterns->nexclusions)
		return (fail(fault, FAULT_BAD_TARGET,
		    "no cgroup is chosen; an exclusion needs a pattern beside "
		    "it, such as system.slice/*"));
	return (0);
}

int
spec_cgroup_check(const json_t *cgroups, struct fault *fault)
{
	struct cgroup_patterns patterns = { 0 };
	int result = parse_patterns(&patterns, cgroups, NULL, fault);

	cgroup_patterns_free(&patterns);
	return (result);
}

static json_t *
below(const char *root, const char *text, bool excludes)
{
	text += excludes;
	text += strspn(text, "/");
	return (json_sprintf("%s%s%s%s", excludes ? "!" : "", root,
	    *text != '\0' ? "/" : "", text));
}

static json_t *
translate(json_t *cgroups, const char *root)
{
	json_t *list, *item;
	size_t i;

	if (root == NULL)
		return (json_incref(cgroups));
	if (json_is_string(cgroups))
		return (below(root, json_string_value(cgroups), false));
	list = json_array();
	json_array_foreach(cgroups, i, item)
		if (json_array_append_new(list,
			below(root, json_string_value(item),
			    json_string_value(item)[0] == '!')) == -1) {
			json_decref(list);
			return (NULL);
		}
	return (list);
}

json_t *
spec_cgroup(struct session_spec *spec, json_t *cgroups, struct fault *fault)
{
	const char *path = json_string_value(cgroups);
	const char *root = spec->peer->cgroup_root;
	bool patterns = path == NULL || spec->key != NULL ||
	    (cgroup_is_pattern(path) && !spec->literal_cgroup);
	json_t *whole;

	if (spec->peer->cgroup_root_unknown) {
		fault_set(fault, FAULT_NO_TARGET,
		    "pmcd cannot find the root of your cgroup namespace, so it "
		    "cannot tell what \"%.80s\" means; connect again, from a "
		    "process that is below that root and stays running, or from "
		    "the daemon's namespace",
		    path != NULL ? path : "cgroup");
		return (NULL);
	}
	if (patterns ? parse_patterns(
			   &spec->target.patterns, cgroups, root, fault) == -1 :
		       root != NULL && cgroup_check_path(path, fault) == -1)
		return (NULL);
	if ((whole = translate(cgroups, root)) != NULL && !patterns)
		spec->target.cgroup = spec->target.cgroup_memory =
		    strdup(json_string_value(whole));
	if (whole != NULL && (patterns || spec->target.cgroup != NULL))
		return (whole);
	json_decref(whole);
	(void)fail_memory(fault);
	return (NULL);
}
