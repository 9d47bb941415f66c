DAEMON_SRCS+=	pmcd/events/x86/catalogue.c \
		pmcd/events/x86/catalogue_builtin.c \
		pmcd/events/x86/catalogue_files.c \
		pmcd/events/x86/catalogue_libpfm.c \
		pmcd/events/x86/catalogue_p6.c \
		pmcd/events/x86/core_events.c \
		pmcd/events/x86/ibs_events.c \
		pmcd/events/x86/kernel_pmu.c \
		pmcd/events/x86/libpfm_pmu.c \
		pmcd/events/x86/pmu_info.c \
		pmcd/events/x86/preview.c \
		pmcd/events/x86/topdown.c
