DAEMON_SRCS+=	pmcd/session/attach.c \
		pmcd/session/checkpoint.c \
		pmcd/session/create.c \
		pmcd/session/description.c \
		pmcd/session/former_member.c \
		pmcd/session/metric_values.c \
		pmcd/session/migrate.c \
		pmcd/session/persist.c \
		pmcd/session/reading.c \
		pmcd/session/reading_json.c \
		pmcd/session/record_json.c \
		pmcd/session/registry.c \
		pmcd/session/reopen.c \
		pmcd/session/restore.c \
		pmcd/session/sample_stream.c \
		pmcd/session/saved_peer.c \
		pmcd/session/snapshot.c \
		pmcd/session/spec.c \
		pmcd/session/standing.c \
		pmcd/session/standing_parse.c \
		pmcd/session/state_file.c \
		pmcd/session/state_image.c \
		pmcd/session/state_journal.c \
		pmcd/session/state_recovery.c \
		pmcd/session/state_totals.c \
		pmcd/session/state_writer.c \
		pmcd/session/subscribe.c \
		pmcd/session/update.c
