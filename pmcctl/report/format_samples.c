/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format samples: each sample as a line of JSON. */

#include <inttypes.h>
#include <string.h>

#include "pmcctl/report/sample_list.h"
#include "pmcctl/text/escape.h"

static json_t *
make_details(const struct sample *sample)
{
	json_t *details = must(json_object());

	for (size_t i = 0; i < DETAIL_KINDS; i++) {
		const struct detail_kind *detail_kind = &detail_kinds[i];
		uint64_t value = sample->detail[detail_kind->detail];
		char key[32];
		json_t *json;

		if (!sample_has_detail(sample, detail_kind))
			continue;
		strlcpy(key, detail_kind->name, sizeof(key));
		for (char *dash = key; (dash = strchr(dash, '-')) != NULL;)
			*dash = '_';
		if (detail_kind->address)
			json = json_sprintf("0x%" PRIx64, value);
		else
			json = detail_kind->flag != 0 ? json_true() :
							text_json_count(value);
		json_object_set_new(details, key, json);
	}
	return (details);
}

static void
put_json(FILE *out, json_t *value, size_t flags)
{
	json_dumpf(must(value), out, JSON_COMPACT | flags);
	json_decref(value);
}

static void
describe_frame(FILE *out, const struct sample_list *list,
    const struct frame *frame, const struct frame *real)
{
	json_t *object = must(json_pack("{so so so}", "function",
	    text_json(frame->function), "library",
	    text_json(object_name(&list->profile->objects[frame->object])),
	    "address", json_sprintf("0x%" PRIx64, frame->address)));

	if (frame != real)
		json_object_set_new(object, "inlined", json_true());
	put_json(out, object, 0);
	if (frame != real)
		fputc(',', out);
}

static void
print_sample(struct sample_list *list, const struct sample *sample, FILE *out)
{
	const struct profile *profile = list->profile;
	const struct task *task = list->task;

	fputc('{', out);
	put_json(out,
	    json_pack("{so so si si si so so}", "time_ns",
		text_json_count(sample->time_ns), "event",
		text_json(profile->events[sample->event].name), "cpu",
		(int)sample->cpu, "pid", (int)task->pid, "tid", (int)task->tid,
		"command", text_json(hash_key(&profile->texts, task->name)),
		"period", text_json_count(sample->period)),
	    JSON_EMBED);
	if (task->cgroup != NO_ID) {
		fputs(",\"cgroup\":", out);
		put_json(out, text_json(task_cgroup(profile, task)),
		    JSON_ENCODE_ANY);
	}
	fputs(",\"stack\":[", out);
	sample_list_put_stack(list, ",", out);
	fputc(']', out);
	if (sample->details != 0) {
		fputs(",\"details\":", out);
		put_json(out, make_details(sample), 0);
	}
	fputs("}\n", out);
}

static void
print(const struct render *render)
{
	struct sample_list list;
	struct sample sample;

	sample_list_open(&list, render, describe_frame);
	while (sample_list_next(&list, &sample))
		print_sample(&list, &sample, render->out);
	sample_list_close(&list);
}

const struct renderer render_samples = { .name = "samples",
	.keys = "function",
	.shows = SHOWS_ALL,
	.lists = FILE_SAMPLES,
	.print = print };
