PMCCTL_SRCS=	pmcctl/base/bytes.c \
		pmcctl/base/event_loop.c \
		pmcctl/base/hash_table.c \
		pmcctl/base/options.c \
		pmcctl/base/os_${OS_DIR}.c \
		pmcctl/base/signals.c \
		pmcctl/base/stats.c \
		pmcctl/base/util.c \
		pmcctl/client/child.c \
		pmcctl/client/connection.c \
		pmcctl/client/private_daemon.c \
		pmcctl/client/target.c \
		pmcctl/command/backend.c \
		pmcctl/command/compare.c \
		pmcctl/command/counters.c \
		pmcctl/command/events.c \
		pmcctl/command/export.c \
		pmcctl/command/info.c \
		pmcctl/command/list.c \
		pmcctl/command/plan.c \
		pmcctl/command/read.c \
		pmcctl/command/record.c \
		pmcctl/command/report.c \
		pmcctl/command/selftest.c \
		pmcctl/command/start.c \
		pmcctl/command/stat.c \
		pmcctl/command/stop_reset_delete.c \
		pmcctl/command/top.c \
		pmcctl/command/trace.c \
		pmcctl/compare/change.c \
		pmcctl/compare/load_runs.c \
		pmcctl/compare/print_changes.c \
		pmcctl/datafile/common_records.c \
		pmcctl/datafile/container_reader.c \
		pmcctl/datafile/container_writer.c \
		pmcctl/datafile/input.c \
		pmcctl/datafile/sample_records.c \
		pmcctl/datafile/trace_load.c \
		pmcctl/datafile/trace_records.c \
		pmcctl/datafile/trace_replay.c \
		pmcctl/export/http.c \
		pmcctl/export/prometheus.c \
		pmcctl/main.c \
		pmcctl/profile/labels.c \
		pmcctl/profile/profile.c \
		pmcctl/profile/summary.c \
		pmcctl/record/address_space.c \
		pmcctl/record/mapped_objects.c \
		pmcctl/record/progress.c \
		pmcctl/record/recorder.c \
		pmcctl/record/task_table.c \
		pmcctl/regions/region_tree.c \
		pmcctl/regions/shm_reader.c \
		pmcctl/report/format_csv.c \
		pmcctl/report/format_folded.c \
		pmcctl/report/format_json.c \
		pmcctl/report/format_pprof.c \
		pmcctl/report/format_svg.c \
		pmcctl/report/format_top.c \
		pmcctl/report/format_tree.c \
		pmcctl/report/render.c \
		pmcctl/report/svg_script.c \
		pmcctl/report/trace_dump.c \
		pmcctl/report/trace_tables.c \
		pmcctl/selftest/hardware.c \
		pmcctl/selftest/measure.c \
		pmcctl/selftest/software.c \
		pmcctl/selftest/verdict.c \
		pmcctl/selftest/worker.c \
		pmcctl/stat/cut_short.c \
		pmcctl/stat/derived.c \
		pmcctl/stat/format_csv.c \
		pmcctl/stat/format_perf.c \
		pmcctl/stat/format_table.c \
		pmcctl/stat/printer.c \
		pmcctl/stat/region_output.c \
		pmcctl/stat/region_table.c \
		pmcctl/stat/rows.c \
		pmcctl/stat/run.c \
		pmcctl/symbol/binary.c \
		pmcctl/symbol/debug_files.c \
		pmcctl/symbol/elf_symbols.c \
		pmcctl/symbol/jit_map.c \
		pmcctl/symbol/kernel_symbols.c \
		pmcctl/symbol/search.c \
		pmcctl/symbol/symbols.c \
		pmcctl/text/counters_table.c \
		pmcctl/text/escape.c \
		pmcctl/text/footnotes.c \
		pmcctl/text/grid.c \
		pmcctl/text/reply_fields.c \
		pmcctl/top/panes.c \
		pmcctl/top/screen.c \
		pmcctl/trace/function_filter.c \
		pmcctl/trace/kernel_trace.c \
		pmcctl/trace/on_off.c \
		pmcctl/trace/ring_reader.c \
		pmcctl/trace/trace_writer.c \
		pmcctl/trace/tsc_clock.c \
		pmcctl/trace/user_trace.c

PMCCTL_LIBS=	-ldw -lelf -levent_core -levent_extra -lm -lz ${DEMANGLE_LIBS}

# libpmcd is linked statically, so that pmcctl runs from a checkout.
pmcctl/pmcctl: ${PMCCTL_SRCS:.c=.o} libpmcd/libpmcd.a
	${LINK} -o $@ ${PMCCTL_SRCS:.c=.o} libpmcd/libpmcd.a ${LIBPMCD_LIBS} \
	    ${PMCCTL_LIBS} ${OS_LIBS}

install-pmcctl: pmcctl/pmcctl
	install -d "${DESTDIR}${BINDIR}" "${DESTDIR}${MANDIR}/man1" \
	    "${DESTDIR}${MANDIR}/man5"
	install -m 755 pmcctl/pmcctl "${DESTDIR}${BINDIR}"
	install -m 644 pmcctl/pmcctl.1 "${DESTDIR}${MANDIR}/man1"
	install -m 644 pmcctl/pmcd.data.5 "${DESTDIR}${MANDIR}/man5"

SRCS+=		${PMCCTL_SRCS}
PRODUCTS+=	pmcctl/pmcctl
INSTALL_TARGETS+=	install-pmcctl

include pmcctl/hook/Makefile.inc
