DAEMON_SRCS+=	pmcd/metrics/constants.c \
		pmcd/metrics/definition.c \
		pmcd/metrics/definition_file.c \
		pmcd/metrics/definition_lookup.c \
		pmcd/metrics/evaluate.c \
		pmcd/metrics/event_grouping.c \
		pmcd/metrics/expand.c \
		pmcd/metrics/expression.c \
		pmcd/metrics/expression_parse.c \
		pmcd/metrics/intel_formula.c \
		pmcd/metrics/intel_metrics.c \
		pmcd/metrics/interval.c \
		pmcd/metrics/linux_metrics.c \
		pmcd/metrics/metric.c \
		pmcd/metrics/metric_names.c \
		pmcd/metrics/value.c \
		pmcd/metrics/vendor_metrics.c

pmcd/metrics/definition_file.o: pmcd/metrics/builtin.metrics

# pmcd has the definitions compiled in; this copy is to be read and borrowed.
install-metrics:
	install -d ${DESTDIR}${DATADIR}/pmcd ${DESTDIR}${MANDIR}/man5
	install -m 644 pmcd/metrics/builtin.metrics ${DESTDIR}${DATADIR}/pmcd
	install -m 644 pmcd/metrics/pmcd-metrics.5 ${DESTDIR}${MANDIR}/man5

INSTALL_TARGETS+=	install-metrics
