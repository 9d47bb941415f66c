/* SPDX-License-Identifier: BSD-2-Clause */

/* Steps through a file's samples, and formats each frame only once. */

#include <string.h>

#include "pmcctl/report/sample_list.h"

void
sample_list_open(struct sample_list *list, const struct render *render,
    describe_fn *describe)
{
	const struct profile *profile = &render->input->profile;

	*list = (struct sample_list){ .render = render,
		.profile = profile,
		.describe = describe,
		.texts =
		    must(calloc(profile->frames.count + 1, sizeof(char *))) };
	samples_rewind(&render->input->samples);
}

void
sample_list_close(struct sample_list *list)
{
	for (uint32_t id = 0; id < list->profile->frames.count; id++)
		free(list->texts[id]);
	free(list->texts);
	free(list->stack.data);
}

bool
sample_list_next(struct sample_list *list, struct sample *sample)
{
	const struct render *render = list->render;
	struct input *input = render->input;

	while (samples_next(&input->samples, sample)) {
		if ((render->chosen &&
			sample->event !=
			    render->selection.profiles[CURRENT].event) ||
		    !samples_filter(&input->samples, &input->filter, sample))
			continue;
		list->task = &input->records.tasks[sample->task];
		list->depth =
		    samples_chain(&input->samples, sample->chain, list->frames);
		input->listed++;
		return (true);
	}
	return (false);
}

static char *
describe(const struct sample_list *list, uint32_t id)
{
	const struct frame *frames[INLINED_DEPTH_MAX + 1];
	size_t count = frame_unfold(list->profile, id, frames), size;
	char *text = NULL;
	FILE *out = must(open_memstream(&text, &size));

	while (count-- > 0)
		list->describe(out, list, frames[count], frames[0]);
	fclose(out);
	return (must(text));
}

void
sample_list_put_stack(
    struct sample_list *list, const char *separator, FILE *out)
{
	size_t separator_len = strlen(separator);

	for (size_t i = 0; i < list->depth; i++) {
		char **text = &list->texts[list->frames[i]];

		if (*text == NULL)
			*text = describe(list, list->frames[i]);
		put_bytes(&list->stack, separator, i > 0 ? separator_len : 0);
		put_bytes(&list->stack, *text, strlen(*text));
	}
	fwrite(list->stack.data, 1, list->stack.size, out);
	list->stack.size = 0;
}
