/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Walks a stack outwards, choosing the means for each frame: its rule if it has
 * one, and otherwise its frame pointer.  Where the copy of the stack ends, the
 * chain of frame pointers that the kernel followed may go on.  A caller is
 * accepted only if its address is executable, and follows a call.
 */

#include "pmcctl/unwind/state.h"
#include "pmcctl/unwind/walk.h"

struct walk {
	const struct walk_input *input;
	struct stack_memory memory;
	struct registers registers;

	/* Of the outermost frame so far. */
	struct site *site;
	bool interrupted;
	bool sp_unknown; /* its stack pointer may be higher than we have it */
	bool doubtful;	 /* its callee may not have had a frame pointer */
	bool above_libc; /* some frame within it was not the C library's */

	struct walk_frame *frames;
	size_t depth, most;
	enum walk_end end;
};

/* Returns false, as do all the functions below once the walk has ended. */
static bool
finish(struct walk *w, enum walk_end end)
{
	/* A doubtful frame is kept only if it has led to another. */
	if (end == WALK_BROKEN && w->doubtful)
		w->depth--;
	w->end = end;
	return (false);
}

static struct site *
find(const struct walk *w, uint64_t address, bool is_return)
{
	struct site *site = w->input->find(w->input->arg, address, is_return);

	return (site == NULL || site->no_call ? NULL : site);
}

static bool
lacks_rule(const struct site *site)
{
	return (site->rule == NULL &&
	    (site->kind == CODE_FILE || site->kind == CODE_LIBC));
}

static bool
add_frame(struct walk *w, struct site *site, uint64_t address, bool is_return)
{
	if (site == NULL)
		return (finish(w, WALK_BROKEN));
	if (w->depth == w->most)
		return (finish(w, WALK_TOO_DEEP));
	/* A signal handler returns to the first byte of its trampoline. */
	w->frames[w->depth].site = w->depth > 0 ? site : NULL;
	w->frames[w->depth++].address = address -
	    (is_return && (site->rule == NULL || !site->rule->signal));
	if (w->site != NULL) {
		w->doubtful = lacks_rule(w->site) && w->input->copy != NULL;
		w->above_libc |= w->site->kind != CODE_LIBC;
	}
	w->site = site;
	w->interrupted = !is_return;
	return (!site->outermost || finish(w, WALK_WHOLE));
}

/*
 * Frame pointers seldom lead to the very entry, as the C library's functions
 * that call main() and start threads have none.  A chain that ends elsewhere in
 * the library, as in qsort(3), has lost its callers.
 */
static bool
is_end_of_chain(const struct walk *w)
{
	return (w->site->launcher && w->above_libc);
}

/* Adds the callers in the kernel's chain, from one of them onwards. */
static bool
follow_chain(struct walk *w, size_t next, enum walk_end otherwise)
{
	const struct walk_input *input = w->input;

	for (;; next++) {
		const struct rule *rule = w->site->rule;
		struct site *site = NULL;

		if (next == input->chain_depth && input->chain_full)
			return (finish(w, WALK_CHAIN_ENDED));
		if (next == input->chain_depth && w->site->kind == CODE_GO)
			return (finish(w, WALK_WHOLE));
		/* The chain skips the caller of a function without a record. */
		if (next < input->chain_depth &&
		    (w->interrupted || rule == NULL || rule->has_frame_record))
			site = find(w, input->chain[next], true);
		if (site == NULL)
			return (finish(
			    w, is_end_of_chain(w) ? WALK_WHOLE : otherwise));
		if (!add_frame(w, site, input->chain[next], true))
			return (false);
	}
}

/*
 * Retraces the kernel's steps through the copy.  Returns the index in its chain
 * of the return address in a frame record, or 0 if it did not pass that record.
 */
static size_t
place_in_chain(const struct walk *w, uint64_t record)
{
	const struct pmcd_stack_copy *copy = w->input->copy;
	struct stack_memory memory = { copy->sp, copy->bytes, copy->size,
		false };
	uint64_t fp;

	if ((copy->known >> ARCH_FP & 1) == 0)
		return (0);
	fp = copy->registers[ARCH_FP];
	for (size_t i = 1; i <= w->input->chain_depth; i++) {
		if (fp == record)
			return (i);
		if (!state_read(&memory, fp, &fp))
			break;
	}
	return (0);
}

/* Goes on from a frame whose return address is not in the copy. */
static bool
leave_copy(struct walk *w)
{
	const struct rule *rule = w->site->rule;
	const struct pmcd_stack_copy *copy = w->input->copy;
	enum walk_end end = copy->truncated ? WALK_COPY_ENDED : WALK_NOT_COPIED;
	uint64_t fp = 0;
	size_t next = 0;

	if (state_register(&w->registers, ARCH_FP, &fp) &&
	    (rule == NULL || rule->has_frame_record ||
		w->site->kind == CODE_GO))
		next = place_in_chain(w, fp);
	/* Where there is no rule, what we took for a frame pointer was not. */
	if (rule == NULL && (!copy->truncated || fp < copy->sp))
		end = WALK_BROKEN;
	return (next != 0 ? follow_chain(w, next, end) : finish(w, end));
}

/*
 * A function that has no frame pointer leaves that of some caller in place.  To
 * follow it would skip frames.  The call that the record's owner is making then
 * shows on the stack, as a return address below the record.
 *
 * Calls that have long returned leave such addresses too.  So the record is
 * trusted if it leads to more code without rules, as in a JavaScript engine.
 */
static bool
is_record_of_a_caller(
    struct walk *w, uint64_t record, const struct site *leads_to)
{
	uint64_t sp = w->registers.value[ARCH_SP], word;

	if (leads_to != NULL && leads_to->rule == NULL)
		return (false);
	for (uint64_t slot = record - ARCH_WORD;
	     slot >= sp && slot < record && state_read(&w->memory, slot, &word);
	     slot -= ARCH_STACK_ALIGNMENT) {
		struct site *site = find(w, arch_plain_address(word), true);

		if (site != NULL && site->rule != NULL &&
		    site->rule->has_frame_record && !site->rule->signal)
			return (true);
	}
	return (false);
}

static bool
step_by_frame_pointer(struct walk *w)
{
	struct registers caller = { .known = REGISTER_BIT(ARCH_FP) |
		    REGISTER_BIT(ARCH_SP) | REGISTER_BIT(ARCH_PC) };
	struct site *site;
	uint64_t fp, pc;

	if (!state_register(&w->registers, ARCH_FP, &fp) || fp % ARCH_WORD != 0)
		return (finish(w, WALK_BROKEN));
	/* Other languages may have a zero there by chance. */
	if (fp == 0)
		return (finish(
		    w, w->site->kind == CODE_GO ? WALK_WHOLE : WALK_BROKEN));
	if (!state_read(&w->memory, fp, &caller.value[ARCH_FP]) ||
	    !state_read(&w->memory, fp + ARCH_WORD, &pc))
		return (leave_copy(w));
	pc = arch_plain_address(pc);
	site = find(w, pc, true);
	if (fp < w->registers.value[ARCH_SP] ||
	    (lacks_rule(w->site) && is_record_of_a_caller(w, fp, site)))
		return (finish(w, WALK_BROKEN));
	caller.value[ARCH_SP] = fp + ARCH_FRAME_RECORD;
	caller.value[ARCH_PC] = pc;
	w->registers = caller;
	w->sp_unknown = !ARCH_RECORD_ON_TOP;
	return (add_frame(w, site, pc, true));
}

/*
 * An interrupted function with no rule may be a leaf, which has no record and
 * keeps its return address in the link register.  Its code may show that.  Or
 * the register points into code that has rules, and so not into the function
 * itself, as it would after a call.
 * Returns the caller's site if so, and otherwise NULL.
 */
static struct site *
find_caller_of_leaf(struct walk *w, uint64_t *pc)
{
	uint64_t fp, saved;
	struct site *site;

	if (!ARCH_LINK_REGISTER || !w->interrupted ||
	    !state_register(&w->registers, ARCH_RETURN_COLUMN, pc))
		return (NULL);
	*pc = arch_plain_address(*pc);
	if (w->site->returns_by_link)
		return (find(w, *pc, true));
	if (state_register(&w->registers, ARCH_FP, &fp) &&
	    state_read(&w->memory, fp + ARCH_WORD, &saved) &&
	    arch_plain_address(saved) == *pc)
		return (NULL);
	site = find(w, *pc, true);
	return (site != NULL && site->rule != NULL ? site : NULL);
}

static bool
step_without_rule(struct walk *w)
{
	struct site *site;
	uint64_t pc;

	if ((site = find_caller_of_leaf(w, &pc)) == NULL)
		return (step_by_frame_pointer(w));
	w->registers.value[ARCH_PC] = pc;
	/* A leaf seldom uses the stack, so without a record to go by, none. */
	w->sp_unknown = site->rule == NULL || site->rule->has_frame_record;
	return (add_frame(w, site, pc, true));
}

/*
 * After a step by frame pointer, works the stack pointer out from where the
 * rule has the frame record.  Returns false if it needs one and has none.
 */
static bool
recover_sp(struct walk *w, const struct rule *rule)
{
	uint64_t fp, sp;

	w->sp_unknown = false;
	if (rule->cfa.ops == NULL && rule->cfa_register != ARCH_SP)
		return (true);
	if (!rule->has_frame_record || rule->cfa.ops != NULL ||
	    !state_register(&w->registers, ARCH_FP, &fp))
		return (false);
	sp = fp - (uint64_t)rule_slot(rule, ARCH_FP)->offset -
	    (uint64_t)rule->cfa.offset;
	if (sp < w->registers.value[ARCH_SP])
		return (false);
	w->registers.value[ARCH_SP] = sp;
	return (true);
}

/*
 * Go's rules do not say where the frame pointer is saved.  They serve only for
 * a function that has no frame record, or has not yet made it.
 */
static bool
has_go_record(const struct walk *w, const struct registers *caller)
{
	return (w->site->kind == CODE_GO &&
	    arch_go_has_record(w->registers.value[ARCH_FP],
		w->registers.value[ARCH_SP], caller->value[ARCH_SP]));
}

static bool
step(struct walk *w)
{
	const struct rule *rule = w->site->rule;
	struct site *site = NULL;
	struct registers caller;
	bool stepped;

	if (rule == NULL)
		return (step_without_rule(w));
	/* The kernel puts a frame record on top of a signal's frame too. */
	if (w->sp_unknown && !recover_sp(w, rule))
		return (rule->signal ? step_by_frame_pointer(w) :
				       finish(w, WALK_BROKEN));
	w->memory.missed = false;
	stepped = state_step(
	    rule, &w->registers, &w->memory, w->interrupted, &caller);
	if (stepped && !has_go_record(w, &caller))
		site = find(w, caller.value[ARCH_PC], !rule->signal);
	if (site == NULL && w->site->kind == CODE_GO)
		return (step_by_frame_pointer(w));
	if (site == NULL)
		return (!stepped && w->memory.missed ? leave_copy(w) :
						       finish(w, WALK_BROKEN));
	/* The copy was of a signal handler's own stack, which is now left. */
	if (caller.value[ARCH_SP] < w->memory.start)
		w->memory.size = 0;
	w->registers = caller;
	return (add_frame(w, site, caller.value[ARCH_PC], !rule->signal));
}

/* Returns the site at which the registers of the copy were taken. */
static struct site *
load_copy(struct walk *w, const struct pmcd_stack_copy *copy)
{
	struct site *site = find(w, copy->pc, false);

	w->memory =
	    (struct stack_memory){ copy->sp, copy->bytes, copy->size, false };
	for (unsigned i = 0; i < ARCH_REGISTERS; i++)
		if ((copy->known >> i & 1) != 0) {
			w->registers.value[i] = copy->registers[i];
			w->registers.known |= REGISTER_BIT(i);
		}
	w->registers.value[ARCH_SP] = copy->sp;
	w->registers.value[ARCH_PC] = copy->pc;
	w->registers.known |= REGISTER_BIT(ARCH_SP) | REGISTER_BIT(ARCH_PC);
	return (site);
}

enum walk_end
walk_stack(const struct walk_input *input, struct walk_frame *frames,
    size_t most, size_t *depth)
{
	struct walk w = { .input = input, .frames = frames, .most = most };
	struct site unread = { .kind = CODE_UNREAD };
	bool copied = input->copy != NULL && input->copy->abi == ARCH_ABI;
	struct site *site = copied ? load_copy(&w, input->copy) :
				     find(&w, input->chain[0], false);
	/* A precise sample has an earlier address than its registers have. */
	bool going = add_frame(
	    &w, site != NULL ? site : &unread, input->chain[0], false);

	while (going)
		going = copied ? step(&w) : follow_chain(&w, 1, WALK_BROKEN);
	*depth = w.depth;
	return (w.end);
}
