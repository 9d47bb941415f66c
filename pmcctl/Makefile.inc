PMCCTL_SRCS=	pmcctl/change.c \
		pmcctl/child.c \
		pmcctl/command/backend.c \
		pmcctl/command/compare.c \
		pmcctl/command/control.c \
		pmcctl/command/counters.c \
		pmcctl/command/events.c \
		pmcctl/command/export.c \
		pmcctl/command/info.c \
		pmcctl/command/list.c \
		pmcctl/command/plan.c \
		pmcctl/command/read.c \
		pmcctl/command/record.c \
		pmcctl/command/report.c \
		pmcctl/command/start.c \
		pmcctl/command/stat.c \
		pmcctl/command/top.c \
		pmcctl/command/trace.c \
		pmcctl/export/exposition.c \
		pmcctl/export/http.c \
		pmcctl/loop.c \
		pmcctl/main.c \
		pmcctl/measure.c \
		pmcctl/options.c \
		pmcctl/os_${OS_DIR}.c \
		pmcctl/output/comparison.c \
		pmcctl/output/counters.c \
		pmcctl/output/csv.c \
		pmcctl/output/derived.c \
		pmcctl/output/describe.c \
		pmcctl/output/grid.c \
		pmcctl/output/json.c \
		pmcctl/output/notes.c \
		pmcctl/output/perf.c \
		pmcctl/output/region_table.c \
		pmcctl/output/regions.c \
		pmcctl/output/report.c \
		pmcctl/output/rows.c \
		pmcctl/output/table.c \
		pmcctl/output/text.c \
		pmcctl/private.c \
		pmcctl/profile/bytes.c \
		pmcctl/profile/input.c \
		pmcctl/profile/labels.c \
		pmcctl/profile/profile.c \
		pmcctl/profile/reader.c \
		pmcctl/profile/records.c \
		pmcctl/profile/samples.c \
		pmcctl/profile/summary.c \
		pmcctl/profile/table.c \
		pmcctl/profile/writer.c \
		pmcctl/record/objects.c \
		pmcctl/record/progress.c \
		pmcctl/record/recorder.c \
		pmcctl/record/space.c \
		pmcctl/regions/board.c \
		pmcctl/regions/regions.c \
		pmcctl/render/calls.c \
		pmcctl/render/csv.c \
		pmcctl/render/folded.c \
		pmcctl/render/json.c \
		pmcctl/render/pprof.c \
		pmcctl/render/render.c \
		pmcctl/render/svg.c \
		pmcctl/render/svg_script.c \
		pmcctl/render/top.c \
		pmcctl/render/tree.c \
		pmcctl/runs.c \
		pmcctl/service.c \
		pmcctl/signals.c \
		pmcctl/symbol/binary.c \
		pmcctl/symbol/elf.c \
		pmcctl/symbol/file.c \
		pmcctl/symbol/jit.c \
		pmcctl/symbol/kernel.c \
		pmcctl/symbol/symbols.c \
		pmcctl/tally.c \
		pmcctl/target.c \
		pmcctl/top/panes.c \
		pmcctl/top/screen.c \
		pmcctl/trace/calls.c \
		pmcctl/trace/clock.c \
		pmcctl/trace/control.c \
		pmcctl/trace/drain.c \
		pmcctl/trace/dump.c \
		pmcctl/trace/filter.c \
		pmcctl/trace/kernel.c \
		pmcctl/trace/logbook.c \
		pmcctl/trace/probes.c \
		pmcctl/trace/replay.c \
		pmcctl/trace/steps.c \
		pmcctl/util.c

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

include pmcctl/probe/Makefile.inc
