/* SPDX-License-Identifier: BSD-2-Clause */

/* Chooses and orders the files of one report, and has them merged. */

#include <sys/param.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/datafile/merge.h"
#include "pmcctl/datafile/several_files.h"
#include "pmcctl/profile/clock_time.h"
#include "pmcctl/symbol/symbols.h"

/* So many gaps, and so many of the files' own notes, are told one by one. */
#define NOTES_MAX 5

/* A file's time of modification comes from a coarser clock than its samples'.
 */
#define MTIME_ERROR_NS (2 * NS_PER_S)

/* What is known of a file without reading it all.  Times are since the Epoch.
 */
struct file {
	const char *path;
	dev_t device;
	ino_t inode;
	uint64_t start_ns;
	uint64_t bound_ns; /* it has no later sample */
	uint32_t boot;	   /* among the boot ids */
};

struct files {
	struct file *items;
	size_t count;
	struct hash_table boot_ids;
};

struct open_file {
	struct profile profile;
	struct records records;
	struct reader reader;
	struct sample_reader samples;
};

struct joining {
	struct merge merge;
	uint64_t end_ns; /* of the files so far */
	size_t gaps;
	struct hash_table notes;
};

/* A recorder may remove its oldest file at any time, so that is no error. */
static bool
open_file(struct open_file *file, const char *path, bool must_exist)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd == -1 && (must_exist || errno != ENOENT))
		die("cannot open %s: %s", path, strerror(errno));
	if (fd == -1) {
		complain("%s has just been removed, and is left out", path);
		return (false);
	}
	*file = (struct open_file){ .records.profile = &file->profile };
	reader_open(&file->reader, fd, -1, path);
	if (file->reader.kind != FILE_SAMPLES)
		die("%s is a trace, and only the profiles of pmcctl record can "
		    "be joined; report it alone",
		    path);
	profile_init(&file->profile);
	return (true);
}

static void
close_file(struct open_file *file)
{
	samples_close(&file->samples);
	records_free(&file->records);
	reader_close(&file->reader);
	profile_free(&file->profile);
	close(file->reader.fd);
}

/* A power cut or a full disk can leave a file too short, or with only zeros. */
static bool
is_unwritten(const char *path, const struct stat *st)
{
	static const struct file_header zeros;
	struct file_header header;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = fd != -1 ? read(fd, &header, sizeof(header)) : -1;
	bool unwritten = size != -1 &&
	    ((size_t)size < sizeof(header) ||
		memcmp(&header, &zeros, sizeof(header)) == 0);

	if (fd != -1)
		close(fd);
	if (unwritten && st->st_size > 0)
		complain("%s was never written, and is left out", path);
	return (unwritten);
}

static void
add_file(struct files *files, const char *path)
{
	struct open_file file;
	struct cursor fields;
	struct file *added;
	struct stat st = { 0 };
	uint64_t type, changed_ns;

	if (stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	    is_unwritten(path, &st))
		return;
	open_file(&file, path, true);
	if (reader_next(&file.reader, &type, &fields)) {
		records_get(&file.records, type, &fields);
		changed_ns = (uint64_t)timespec_ns(st.st_mtim) + MTIME_ERROR_NS;
		files->items = grow(files->items, files->count, sizeof(*added));
		added = &files->items[files->count++];
		*added = (struct file){ path, st.st_dev, st.st_ino,
			file.profile.start_ns, changed_ns,
			hash_add(&files->boot_ids, file.profile.boot_id,
			    strlen(file.profile.boot_id)) };
		if (changed_ns < added->start_ns)
			added->bound_ns = UINT64_MAX;
	}
	close_file(&file);
}

static int
by_start(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	return (a->start_ns != b->start_ns ? ORDER(a->start_ns, b->start_ns) :
					     ORDER(a->inode, b->inode));
}

/* A file that is named twice counts once.  The files must be in order. */
static void
drop_repeats(struct files *files)
{
	struct file *last = files->items;

	for (size_t i = 1; i < files->count; i++)
		if (files->items[i].inode != last->inode ||
		    files->items[i].device != last->device)
			*++last = files->items[i];
	files->count = (size_t)(last - files->items) + 1;
}

static void
keep_within(struct files *files, struct time_span span)
{
	size_t kept = 0;

	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];

		if (file->start_ns < span.end_ns &&
		    file->bound_ns >= span.start_ns)
			files->items[kept++] = *file;
	}
	files->count = kept;
}

/* Returns when the file ends. */
static uint64_t
scan(struct open_file *file)
{
	samples_scan(&file->samples, &file->records, &file->reader);
	return (profile_set_clock(&file->profile, file->samples.span));
}

static uint64_t
end_of(const struct file *last)
{
	struct open_file file;
	uint64_t end_ns;

	open_file(&file, last->path, true);
	end_ns = scan(&file);
	close_file(&file);
	return (end_ns);
}

static void
choose_by_time(struct files *files, const char *text, uint64_t latest_ns)
{
	struct time_span span = clock_span_parse(text, latest_ns);
	uint64_t first_ns = files->items[0].start_ns;

	keep_within(files, span);
	if (files->count == 0)
		die("--time: no file has samples of that time; they run from %s "
		    "to %s",
		    CLOCK_TEXT(first_ns), CLOCK_TEXT(latest_ns));
}

static void
begin(struct joining *joining, int fd, const struct files *files,
    const struct profile *first)
{
	char *title = formatted("%s in %zu file%s", first->title, files->count,
	    files->count == 1 ? "" : "s");
	const char *boot_id = first->boot_id;

	for (size_t i = 1; i < files->count; i++)
		if (files->items[i].boot != files->items[0].boot)
			boot_id = "";
	merge_open(&joining->merge, fcntl(fd, F_DUPFD_CLOEXEC, 0), first, title,
	    boot_id);
	joining->end_ns = first->start_ns;
	free(title);
}

#define PUT_NOTE(joining, ...)                     \
	records_put_note(&(joining)->merge.writer, \
	    profile_format(&(joining)->merge.profile, __VA_ARGS__))

static void
add_notes(struct joining *joining, const struct open_file *file)
{
	const struct profile *profile = &file->profile;

	if (profile->start_ns > joining->end_ns && ++joining->gaps <= NOTES_MAX)
		PUT_NOTE(joining, "nothing was recorded from %s to %s",
		    CLOCK_TEXT(joining->end_ns), CLOCK_TEXT(profile->start_ns));
	for (size_t i = 0; i < profile->nnotes; i++) {
		const char *note = profile->notes[i];
		uint32_t known = joining->notes.count;

		if (hash_add(&joining->notes, note, strlen(note)) == known &&
		    known < NOTES_MAX)
			PUT_NOTE(joining, "%s: %s",
			    last_component(file->reader.name), note);
	}
	if (!file->records.ended)
		PUT_NOTE(joining, CUT_SHORT_NOTE, file->reader.name);
}

static void
end(struct joining *joining)
{
	if (joining->gaps > NOTES_MAX)
		PUT_NOTE(joining, "there are %zu more gaps between the files",
		    joining->gaps - NOTES_MAX);
	if (joining->notes.count > NOTES_MAX)
		PUT_NOTE(joining,
		    "the files have %u more notes; report one alone to see its "
		    "own",
		    joining->notes.count - NOTES_MAX);
	hash_free(&joining->notes);
	if (merge_close(&joining->merge,
		joining->end_ns - joining->merge.profile.start_ns) == -1)
		die("the files are joined in /tmp; make room there, or choose "
		    "fewer with --time");
}

static void
join(int fd, const struct files *files, const char *debug_dir)
{
	struct joining joining = { 0 };
	bool begun = false;

	for (size_t i = 0; i < files->count; i++) {
		struct open_file file;
		uint64_t end_ns;

		if (!open_file(&file, files->items[i].path,
			!begun && i == files->count - 1))
			continue;
		end_ns = scan(&file);
		if (!file.records.ended)
			symbols_find(&file.profile, debug_dir);
		if (!begun)
			begin(&joining, fd, files, &file.profile);
		begun = true;
		add_notes(&joining, &file);
		merge_add(&joining.merge, &file.samples);
		joining.end_ns = MAX(joining.end_ns, end_ns);
		close_file(&file);
	}
	end(&joining);
}

uint64_t
several_files_join(
    int fd, const struct path_list *paths, const struct options *options)
{
	struct files files = { 0 };
	uint64_t latest_ns = 0;

	for (size_t i = 0; i < paths->count; i++)
		add_file(&files, paths->items[i]);
	if (files.count == 0)
		die("%s is empty, and so are the other files", paths->items[0]);
	sort(files.items, files.count, sizeof(*files.items), by_start);
	drop_repeats(&files);
	if (clock_span_is_given(options->time)) {
		latest_ns = end_of(&files.items[files.count - 1]);
		choose_by_time(&files, options->time, latest_ns);
	}
	join(fd, &files, options->debug_dir);
	hash_free(&files.boot_ids);
	free(files.items);
	return (latest_ns);
}
