/* SPDX-License-Identifier: BSD-2-Clause */

/* The vendors' files: uncore events, Arm's maps, and the files of metrics. */

#include "events.h"
#include "events/sysfs.h"
#include "events/vendor/files.h"
#include "events/vendor/maps.h"
#include "fixture.h"

#define CHA(n, type)                                                       \
	{ "pmus/uncore_cha_" n "/type", type },                            \
	    { "pmus/uncore_cha_" n "/format/event", "config:0-7,21" },     \
	    { "pmus/uncore_cha_" n "/format/umask", "config:8-15,32-57" }, \
	{                                                                  \
		"pmus/uncore_cha_" n "/format/thresh", "config:24-31"      \
	}

/* Here ' stands for the " of JSON. */
/* clang-format off */
static const char *const files[][2] = {
	CHA("0", "20"), CHA("1", "21"),
	{ "pmus/uncore_iio_0/type", "22" },
	{ "pmus/uncore_iio_0/format/event", "config:0-7" },
	{ "pmus/uncore_iio_0/format/umask", "config:8-15" },
	{ "pmus/uncore_iio_0/format/ch_mask", "config:36-47" },
	{ "pmus/uncore_iio_0/format/fc_mask", "config:48-50" },
	{ "pmus/amd_df/type", "23" },
	{ "pmus/amd_df/format/event", "config:0-7,32-37" },
	{ "pmus/amd_df/format/umask", "config:8-15,24-27" },
	{ "events/perfmon/mapfile.csv",
	    "GenuineIntel-6-8F,V1,/uncore.json,uncore,,,\n"
	    "GenuineIntel-6-8F,V1,/metrics.json,metrics,,,\n"
	    "GenuineIntel-6-8F,V1,/latency.json,retire latency,,,\n"
	    "GenuineIntel-6-97,V1,/metrics.json,metrics,0x40,0x000001,Core\n" },
	{ "events/perfmon/metrics.json", "{}" },
	{ "events/perfmon/latency.json", "{}" },
	{ "events/perfmon/uncore.json", "{'Events':["
	    "{'EventName':'UNC_TWICE','Unit':'M2M','EventCode':'1'},"
	    "{'EventName':'UNC_TWICE','Unit':'IIO','EventCode':'2'},"
	    "{'EventName':'UNC_WIDE.RD','Unit':'CHA','EventCode':'0x12',"
	    " 'UMask':'0x01','UMaskExt':'0x00abcdef','Filter':'na'},"
	    "{'EventName':'UNC_FILTERED','Unit':'CHA','EventCode':'0x12',"
	    " 'ExtSel':'1','Filter':'Filter1','FILTER_VALUE':'0x55'},"
	    "{'EventName':'UNC_FIXED','Unit':'CHA','UMask':'1','Counter':'FIXED'},"
	    "{'EventName':'UNC_PORT','Unit':'IIO','EventCode':'0x34','UMask':'4',"
	    " 'PortMask':'0x002','FCMask':'0x07','UMaskExt':'0x00070020'},"
	    "{'EventName':'UNC_FREE','Unit':'IIO','CounterType':'FREERUN'},"
	    "{'EventName':'UNC_LINK','Unit':'UPI LL','EventCode':'2'}]}" },
	{ "events/x86/mapfile.csv", "AuthenticAMD-25-11,v1,zen,core\n" },
	{ "events/x86/zen/metricgroups.json", "{'Group':'Words'}" },
	{ "events/x86/zen/fabric.json",
	    "[{'EventName':'beats','Unit':'DFPMC','EventCode':'0x25f',"
	    " 'UMask':'0x7fe','ScaleUnit':'64Bytes'},"
	    " {'MetricName':'rate','MetricExpr':'beats'},"
	    " {'Unit':'DFPMC','CountersNumGeneric':'4'}]" },
	{ "events/arm64/mapfile.csv",
	    "# MIDR,Version,Folder,Type\n"
	    "0x00000000410fd0c0,v1,maker/one,core\n" },
	{ "events/arm64/common.json",
	    "[{'EventName':'WAITS','EventCode':'0x4005','BriefDescription':'A'}]" },
	{ "events/arm64/maker/one/all.json",
	    "[{'ArchStdEvent':'waits','BriefDescription':'B'}]" },
};
/* clang-format on */

static int
make_files(void **state)
{
	static char pmus[PATH_MAX];
	char text[2048];

	(void)state;
	for (size_t i = 0; i < nitems(files); i++) {
		strlcpy(text, files[i][1], sizeof(text));
		for (char *at = text; (at = strchr(at, '\'')) != NULL;)
			*at = '"';
		fixture_write(files[i][0], text);
	}
	snprintf(pmus, sizeof(pmus), "%s/pmus", fixture);
	sysfs_set_root(SYSFS_PMUS, pmus);
	snprintf(text, sizeof(text), "%s/events", fixture);
	event_set_folder(text);
	return (0);
}

static const uint64_t *
config_of(const char *text)
{
	return (parse(text)->specs[0].encoding.codes[0].config);
}

static void
intels_uncore_events_follow_the_kernels_formats(void **state)
{
	const struct event_list *list;

	(void)state;
	use_pmu("spr");
	list = parse("unc_wide.rd");
	assert_int_equal(list->count, 2);
	assert_int_equal(list->specs[0].instances, 2);
	assert_string_equal(list->specs[1].sum_name, "unc_wide.rd");
	assert_string_equal(list->specs[1].name, "uncore_cha_1/unc_wide.rd/");
	assert_int_equal(list->specs[1].encoding.codes[0].type, 21);
	assert_int_equal(config_of("UNC_WIDE:RD")[0], 0xabcdef00000112);
	assert_int_equal(config_of("UNC_WIDE.RD:c=3")[0], 0xabcdef03000112);
	assert_int_equal(config_of("UNC_FILTERED")[0], 0x200012);
	assert_int_equal(config_of("UNC_FILTERED")[1], 0x5500000000);
	assert_int_equal(config_of("UNC_FILTERED/config1=7/")[1], 7);
	assert_int_equal(config_of("UNC_FIXED")[0], 0xff);
	assert_int_equal(config_of("UNC_PORT")[0], 0x7002000000434);
	assert_same("cha_1/UNC_FIXED/", "uncore_cha_1/event=0xff/");
	assert_same("UNC_TWICE", "iio/event=2/");
	assert_holds(parse_one("UNC_LINK")->unsupported, "no upi PMU");
	refused("iio/UNC_FIXED/", "no event or term");
	refused("UNC_FREE", "free-running");
	refused("UNC_PROT", "did you mean UNC_PORT?");
	assert_null(event_problem(0));
}

static void
amds_uncore_events_have_wide_codes_and_units(void **state)
{
	const struct event_spec *spec;

	(void)state;
	use_pmu("amd64_fam19h_zen4");
	spec = parse_one("beats");
	assert_int_equal(spec->encoding.codes[0].config[0], 0x20700fe5f);
	assert_string_equal(spec->unit, "Bytes");
	assert_true(spec->scale == 64);
	assert_null(event_problem(0));
}

static void
each_cpu_has_its_files_of_metrics(void **state)
{
	struct vendor_metric_file file;

	(void)state;
	use_pmu("spr");
	assert_true(vendor_metric_file(0, &file));
	assert_holds(file.path, "perfmon/metrics.json");
	assert_holds(file.latencies, "perfmon/latency.json");
	assert_true(file.format == VENDOR_INTEL && file.core_type == -1);
	use_pmu("adl");
	assert_true(vendor_metric_file(0, &file));
	assert_string_equal(file.core_pmu, "cpu_core");
	assert_null(file.latencies);
	use_pmu("amd64_fam19h_zen4");
	assert_true(vendor_metric_file(0, &file));
	assert_holds(file.path, "zen/fabric.json");
	assert_int_equal(file.format, VENDOR_LINUX);
	assert_false(vendor_metric_file(1, &file));
	use_pmu("skx");
	assert_false(vendor_metric_file(0, &file));
}

static void
find_waits(struct mapped_file *file, void *found)
{
	*(const struct vendor_event **)found =
	    event_file_find(maps_events(file), "WAITS", NULL);
}

static void
arms_maps_match_a_midr_and_name_standard_events(void **state)
{
	struct map *map = maps_next(maps_next(maps_next(NULL)));
	const struct vendor_event *event = NULL;
	const struct proto_map_row *row;

	(void)state;
	assert_null(proto_map_next(&map->lines, "0x00000000410fd0d0", NULL));
	row = proto_map_next(&map->lines, "0x00000000413fd0c1", NULL);
	assert_non_null(row);
	assert_true(maps_each_file(map, row, find_waits, &event));
	assert_true(event != NULL && event->code.event == 0x4005 &&
	    strcmp(event->description, "B") == 0);
	assert_int_equal(event_check_files(), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    intels_uncore_events_follow_the_kernels_formats),
		cmocka_unit_test(amds_uncore_events_have_wide_codes_and_units),
		cmocka_unit_test(each_cpu_has_its_files_of_metrics),
		cmocka_unit_test(
		    arms_maps_match_a_midr_and_name_standard_events),
	};

	return (cmocka_run_group_tests(tests, make_files, fixture_remove));
}
