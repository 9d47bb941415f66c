/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Walks a call tree without building it, since deep stacks have millions of
 * nodes.  A node is a range of the array of stacks, and its children are found
 * by grouping that range by the next label of each stack.
 */

#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/profile/call_tree.h"

/* A path is a varint for each level, and then END. */
#define END 0
#define STEP(label, inlined) (((uint64_t)(label) + 1) << 1 | (inlined))
#define STEP_LABEL(step) ((uint32_t)((step) >> 1) - 1)
#define STEP_INLINED(step) (((step)&1) != 0)

struct path {
	size_t start, next; /* offsets in the steps */
	struct cost cost;
	uint32_t event;
	uint32_t child; /* while its node is being divided; or NO_ID */
	uint8_t which;
	bool off_cpu;
};

struct call_tree {
	const struct selection *selection;
	unsigned flags;
	struct bytes steps;
	struct path *paths, *spare;
	size_t npaths;
	uint32_t *child_of; /* by label: its index among the children, plus 1 */
	struct node node;   /* the latest */
	struct node *pending; /* those still to be visited, the next one last */
	size_t npending, capacity;
};

/* An empty label adds no level to the tree. */
static void
put_step(
    struct call_tree *tree, const bool *empty, uint32_t label, bool inlined)
{
	if (!empty[label])
		put_number(&tree->steps, STEP(label, inlined));
}

/* Returns the level at which the path starts, or the depth if it has none. */
static size_t
first_level(const struct stack_walk *walk, enum relation relation)
{
	if (relation == RELATION_NONE)
		return (0);
	for (size_t i = 0; i < walk->depth; i++) {
		size_t level =
		    relation == RELATION_CALLEES ? i : walk->depth - 1 - i;

		if (walk->labelled->subject[walk->frames[level]])
			return (level);
	}
	return (walk->depth);
}

static void
add_path(
    struct call_tree *tree, const struct stack_walk *walk, const bool *empty)
{
	const struct labelled_frame *frames = walk->labelled->frames;
	enum relation relation = tree->selection->relation;
	size_t first = first_level(walk, relation);
	bool outwards = relation == RELATION_CALLERS;

	if (first == walk->depth)
		return;
	tree->paths = grow(tree->paths, tree->npaths, sizeof(*tree->paths));
	tree->paths[tree->npaths++] = (struct path){ .start = tree->steps.size,
		.cost = walk->cost,
		.event = walk->event,
		.which = (uint8_t)walk->which,
		.off_cpu = frames[walk->frames[walk->depth - 1]].off_cpu };
	put_step(tree, empty, walk->labelled->tasks[walk->task], false);
	for (size_t i = 0; i < (outwards ? first + 1 : walk->depth - first);
	     i++) {
		const struct labelled_frame *frame =
		    &frames[walk->frames[outwards ? first - i : first + i]];

		put_step(tree, empty, frame->label,
		    frame->inlined && tree->selection->labels.by_function);
	}
	put_number(&tree->steps, END);
}

struct call_tree *
tree_open(const struct selection *selection, unsigned flags)
{
	struct call_tree *tree = must(calloc(1, sizeof(*tree)));
	struct stack_walk walk = { .all_events = flags & TREE_ALL_EVENTS };
	uint32_t nlabels = selection->labels.table.count;
	bool *empty = must(calloc(nlabels + 1, sizeof(*empty)));

	tree->selection = selection;
	tree->flags = flags;
	for (uint32_t id = 0; id < nlabels; id++)
		empty[id] = *label_text(&selection->labels, id) == '\0';
	while (selection_next_stack(selection, &walk))
		add_path(tree, &walk, empty);
	free(empty);
	tree->spare = must(calloc(tree->npaths + 1, sizeof(*tree->spare)));
	tree->child_of = must(calloc(nlabels + 1, sizeof(*tree->child_of)));
	return (tree);
}

void
tree_close(struct call_tree *tree)
{
	free(tree->steps.data);
	free(tree->paths);
	free(tree->spare);
	free(tree->child_of);
	free(tree->pending);
	free(tree);
}

static bool
has_ended(const struct call_tree *tree, const struct path *path)
{
	return (tree->steps.data[path->next] == END);
}

static void
add_costs(
    const struct call_tree *tree, struct costs *costs, const struct path *path)
{
	cost_add(&costs->total[path->which], path->cost);
	if (has_ended(tree, path))
		cost_add(&costs->self[path->which], path->cost);
}

static void
add_to_node(
    const struct call_tree *tree, struct node *node, const struct path *path)
{
	node->count++;
	if (path->event != tree->selection->profiles[path->which].event)
		return;
	add_costs(tree, &node->costs, path);
	if (path->off_cpu && path->which == CURRENT)
		node->off_cpu += path->cost.weight;
}

const struct node *
tree_root(struct call_tree *tree)
{
	tree->node = (struct node){ .label = NO_ID, .text = "all" };
	tree->npending = 0;
	for (size_t i = 0; i < tree->npaths; i++) {
		tree->paths[i].next = tree->paths[i].start;
		add_to_node(tree, &tree->node, &tree->paths[i]);
	}
	return (&tree->node);
}

static void
add_child(struct call_tree *tree, uint32_t label)
{
	if (tree->npending == tree->capacity) {
		tree->capacity = 2 * tree->capacity + 64;
		tree->pending = must(reallocarray(
		    tree->pending, tree->capacity, sizeof(*tree->pending)));
	}
	tree->pending[tree->npending++] = (struct node){ .label = label,
		.text = label_text(&tree->selection->labels, label),
		.depth = tree->node.depth + 1,
		.inlined = true };
}

/* Moves a path on by a level.  The children start at "base" in the pending. */
static void
take_step(struct call_tree *tree, struct path *path, size_t base)
{
	struct cursor in = { .at = tree->steps.data + path->next,
		.end = tree->steps.data + tree->steps.size };
	uint64_t step = get_number(&in);
	uint32_t *child = &tree->child_of[STEP_LABEL(step)];
	struct node *node;

	path->next = (size_t)(in.at - tree->steps.data);
	if (*child == 0) {
		add_child(tree, STEP_LABEL(step));
		*child = (uint32_t)(tree->npending - base);
	}
	path->child = *child - 1;
	node = &tree->pending[base + path->child];
	node->inlined &= STEP_INLINED(step);
	add_to_node(tree, node, path);
}

/* Gives each child a range.  The paths that have ended go after them all. */
static void
group_paths(struct call_tree *tree, struct node *children, size_t count)
{
	const struct node *parent = &tree->node;
	struct path *paths = tree->paths + parent->first;
	size_t ended = parent->first;

	if (children[0].count == parent->count) {
		children[0].first = parent->first;
		return;
	}
	for (size_t i = 0; i < count; i++)
		children[i].first = ended += children[i].count;
	memcpy(tree->spare, paths, parent->count * sizeof(*paths));
	for (size_t i = 0; i < parent->count; i++) {
		uint32_t child = tree->spare[i].child;

		tree->paths[child != NO_ID ? --children[child].first :
					     ended++] = tree->spare[i];
	}
}

/* These put last the node that is to be visited first. */
static int
by_text(const void *left, const void *right)
{
	const struct node *a = left, *b = right;
	int order = strcmp(b->text, a->text);

	return (order != 0 ? order : ORDER(b->label, a->label));
}

static int
by_cost(const void *left, const void *right)
{
	const struct node *a = left, *b = right;
	int order = ORDER(
	    a->costs.total[CURRENT].weight, b->costs.total[CURRENT].weight);

	return (order != 0 ? order : by_text(left, right));
}

static void
push_children(struct call_tree *tree)
{
	size_t base = tree->npending, count;
	uint64_t left = tree->node.left;
	struct node *children;

	for (size_t i = 0; i < tree->node.count; i++) {
		struct path *path = &tree->paths[tree->node.first + i];

		path->child = NO_ID;
		if (!has_ended(tree, path))
			take_step(tree, path, base);
	}
	if ((count = tree->npending - base) == 0)
		return;
	children = tree->pending + base;
	group_paths(tree, children, count);
	if (count > 1)
		sort(children, count, sizeof(*children),
		    tree->flags & TREE_BY_COST ? by_cost : by_text);
	while (count-- > 0) {
		tree->child_of[children[count].label] = 0;
		children[count].left = left;
		left += children[count].costs.total[CURRENT].weight;
	}
}

const struct node *
tree_next(struct call_tree *tree, bool descend)
{
	if (descend)
		push_children(tree);
	if (tree->npending == 0)
		return (NULL);
	tree->node = tree->pending[--tree->npending];
	return (&tree->node);
}

struct costs
tree_costs(const struct call_tree *tree, uint32_t event)
{
	struct costs costs = { 0 };

	for (size_t i = 0; i < tree->node.count; i++) {
		const struct path *path = &tree->paths[tree->node.first + i];

		if (path->event == event)
			add_costs(tree, &costs, path);
	}
	return (costs);
}
