/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "pmcctl.h"
#include "pmcctl/command/command.h"
#include "pmcctl/symbol/symbols.h"
#include "report.h"

#define KEYS "cpu,process,thread,library,file,line"

enum {
	RAW = 0x1,  /* the input has its own blocks, */
	BARE = 0x2, /* and its own header too */
	CUT = 0x4,
	BASE = 0x8,
	CHILDREN = 0x10,
	SORTED = 0x20,
	LIMITED = 0x40,
	CHOSEN = 0x80
};

WRAP(symbols_find);

/* It would open whichever files the input names. */
void
wrap_symbols_find(struct profile *profile, const char *debug_dir)
{
	(void)profile, (void)debug_dir;
}

static void
write_file(enum file_kind kind, unsigned flags, struct fuzz_input input)
{
	struct file_header header = { FILE_MAGIC, FILE_VERSION, kind };
	uint32_t size = (uint32_t)input.size + ((flags & CUT) != 0);
	struct block_header block = { size, ~size,
		(uint32_t)crc32(0, input.data, (uInt)input.size) };
	struct bytes file = { 0 };

	if ((flags & (RAW | BARE)) != (RAW | BARE))
		put_bytes(&file, &header, sizeof(header));
	if ((flags & RAW) == 0)
		put_bytes(&file, &block, sizeof(block));
	if (input.size > 0)
		put_bytes(&file, input.data, input.size);
	fuzz_write(FILE_DEFAULT, (struct fuzz_input){ file.data, file.size });
	free(file.data);
}

static void
drill_down(struct options *options, unsigned choice)
{
	static const char *names[] = { "main" };
	struct words list = { .items = names, .count = nitems(names) };

	if ((choice & 0x1) != 0)
		options->callers_of = names[0];
	if ((choice & 0x2) != 0)
		options->callees_of = names[0];
	if ((choice & 0x4) != 0)
		options->focus = list;
	if ((choice & 0x8) != 0)
		options->time = "10%-60%,10%/9";
	if ((choice & 0x10) != 0)
		options->commands = options->functions = list;
}

void
fuzz_report(enum file_kind kind, struct fuzz_input input)
{
	static const char *const formats[] = { "top", "tree", "folded", "svg",
		"json", "csv", "pprof", "samples", "calls", "chrome",
		"script" };
	unsigned choice = fuzz_number(&input, 1);
	const char *format = formats[choice % nitems(formats)];
	unsigned flags = fuzz_number(&input, 1);
	struct options options = { .json = strcmp(format, "json") == 0,
		.csv = strcmp(format, "csv") == 0,
		.base = flags & BASE ? FILE_DEFAULT : NULL,
		.children = flags & CHILDREN,
		.sort = flags & SORTED ? KEYS : NULL,
		.limit = flags & LIMITED ? 2 : -1,
		.percent_limit = flags & LIMITED ? "10" : NULL,
		.event = flags & CHOSEN ? "cycles" : NULL };

	if (!options.json && !options.csv)
		options.format = format;
	drill_down(&options, choice / nitems(formats));
	write_file(kind, flags, input);
	if (fuzz_run(command_report, &options) && strcmp(format, "pprof") != 0)
		fuzz_check_output(
		    options.json || strcmp(format, "chrome") == 0);
}
