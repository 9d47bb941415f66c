/* SPDX-License-Identifier: BSD-2-Clause */

/* Starts the daemon: takes its options, socket and pidfile, and detaches it. */

#include <sys/resource.h>

#include <errno.h>
#include <fcntl.h>
#include <libutil.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon.h"
#include "events/event.h"
#include "metrics/definition.h"
#include "notify.h"
#include "proto/value.h"
#include "rpc/listen.h"
#include "serve.h"
#include "session/state_recovery.h"

#define OVERRIDES_MAX 64

static struct {
	struct config_origin origin;
	const char *socket;
	const char *pidfile;
	int connection; /* the only one to serve, or -1 */
	bool foreground;
	bool check_only;
} options = { .origin = { .path = CONFIG_PATH, .optional = true },
	.socket = PROTO_SOCKET,
	.connection = -1 };

static struct pidfh *pidfile;
static int parent = -1; /* a pipe to the process that waits for start-up */

static int
usage(void)
{
	fputs("usage: pmcd [-dnV] [-f config] [-k copy] [-o key=value] "
	      "[-P pidfile] [-s socket]\n",
	    stderr);
	return (EX_USAGE);
}

/* Paths are made absolute because the daemon later changes directory. */
static const char *
absolute(const char *path, char result[PATH_MAX])
{
	if (path[0] == '/' || getcwd(result, PATH_MAX) == NULL ||
	    strlcat(result, "/", PATH_MAX) >= PATH_MAX ||
	    strlcat(result, path, PATH_MAX) >= PATH_MAX)
		return (path);
	return (result);
}

static int
parse_options(int argc, char *argv[])
{
	static char *overrides[OVERRIDES_MAX], config_path[PATH_MAX];
	static char copy_path[PATH_MAX];
	const char *problem = NULL;
	bool adopts = false;
	int c;

	options.origin.overrides = overrides;
	while ((c = getopt(argc, argv, "+df:k:l:no:P:p:s:V")) != -1) {
		switch (c) {
		case 'd':
			options.foreground = true;
			break;
		case 'f':
			options.origin.path = absolute(optarg, config_path);
			options.origin.optional = false;
			break;
		case 'k':
			options.origin.last_good = absolute(optarg, copy_path);
			break;
		case 'l':
			listen_adopt(
			    (int)strtonum(optarg, 0, INT_MAX, &problem));
			adopts = true;
			break;
		case 'n':
			options.check_only = true;
			break;
		case 'o':
			if (options.origin.noverrides == OVERRIDES_MAX)
				return (-1);
			overrides[options.origin.noverrides++] = optarg;
			break;
		case 'P':
			options.pidfile = optarg;
			break;
		case 'p':
			options.connection =
			    (int)strtonum(optarg, 0, INT_MAX, &problem);
			options.foreground = true;
			break;
		case 's':
			options.socket = optarg;
			break;
		case 'V':
			puts("pmcd " PMCD_VERSION);
			exit(EX_OK);
		default:
			return (-1);
		}
		if (problem != NULL)
			return (-1);
	}
	return (optind < argc || (adopts && options.connection == -1) ? -1 : 0);
}

/* By default it sits beside the socket, so that each daemon has its own. */
static int
open_pidfile(struct fault *fault)
{
	char beside[PATH_MAX], whole[PATH_MAX];
	const char *path = options.pidfile;
	pid_t other = -1;

	if (path == NULL && options.foreground)
		return (0);
	if (path == NULL) {
		size_t len = strlen(options.socket);

		if (len > 5 && strcmp(options.socket + len - 5, ".sock") == 0)
			len -= 5;
		snprintf(beside, sizeof(beside), "%.*s.pid", (int)len,
		    options.socket);
		path = beside;
	}
	if ((pidfile = pidfile_open(absolute(path, whole), 0644, &other)) !=
	    NULL)
		return (0);
	if (errno == EEXIST)
		return (fail(fault, FAULT_EXISTS,
		    "pmcd is already running, as process %d in %s; stop it, or "
		    "name another pidfile with -P",
		    (int)other, path));
	return (fail(fault, FAULT_DENIED,
	    "cannot open the pidfile %s: %s; name another with -P", path,
	    strerror(errno)));
}

/* The parent exits only once the child is ready, or has said why it is not. */
static int
fork_and_wait(struct fault *fault)
{
	int ends[2];
	pid_t child;
	char ready;

	if (pipe2(ends, O_CLOEXEC) == -1 || (child = fork()) == -1)
		return (fail(fault, FAULT_RESOURCES, "cannot detach: %s",
		    strerror(errno)));
	close(ends[child > 0]);
	if (child > 0)
		_exit(read(ends[0], &ready, 1) == 1 ? EX_OK : EXIT_FAILURE);
	parent = ends[1];
	setsid();
	return (0);
}

static int
leave_terminal(struct fault *fault)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null == -1 || chdir("/") == -1)
		return (fail(fault, FAULT_INTERNAL, "cannot detach: %s",
		    strerror(errno)));
	log_to_syslog();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	if (write(parent, "", 1) == -1)
		log_debug("nobody waited for start-up to end");
	close(parent);
	return (0);
}

static void
prepare_process(void)
{
	struct rlimit files;
	int fd;

	/*
	 * Otherwise a socket could take the number of a closed standard stream.
	 */
	while ((fd = open("/dev/null", O_RDWR)) != -1 && fd <= STDERR_FILENO)
		continue;
	if (fd != -1)
		close(fd);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* The default folder is the service's, so other daemons name their own. */
static void
open_state(void)
{
	const char *path = config.state_dir;
	struct fault fault;

	if (path[0] == '\0' && strcmp(options.socket, PROTO_SOCKET) == 0)
		path = STATEDIR;
	if (path[0] != '\0' && state_open(path, &fault) == -1)
		log_error(
		    "%s; sessions will not outlast a restart", fault.message);
}

static int
start(struct fault *fault)
{
	if (options.connection != -1)
		return (
		    serve_prepare(&options.origin, options.connection, fault));
	if (listen_open(options.socket, fault) == -1 ||
	    open_pidfile(fault) == -1 ||
	    (!options.foreground && fork_and_wait(fault) == -1))
		return (-1);
	open_state();
	if (serve_prepare(&options.origin, -1, fault) == -1)
		return (-1);
	if (pidfile != NULL && pidfile_write(pidfile) == -1)
		return (fail(fault, FAULT_INTERNAL,
		    "cannot write the pidfile: %s", strerror(errno)));
	if (!options.foreground && leave_terminal(fault) == -1)
		return (-1);
	if (!config.refused)
		config_keep_copy(&config, &options.origin);
	log_info("listening on %s", options.socket);
	return (0);
}

static int
configure(const struct config_origin *origin)
{
	if (config_load(&config, origin) == -1)
		return (-1);
	log_set_level(options.check_only ? LOG_INFO : config.log_level);
	/* A private daemon serves only its parent, and shares its terminal. */
	if (options.connection != -1) {
		config.private = true;
		config.nsessions = 0;
		unsetenv("NOTIFY_SOCKET"); /* which is the parent's */
		log_set_level(LOG_ERR);
	}
	return (serve_check());
}

/*
 * systemd stops the old daemon before anything can check the configuration.  So
 * after a mistake the new daemon goes on with the old one's settings.
 */
static int
use_last_good(void)
{
	struct config_origin copy = options.origin;

	copy.path = copy.last_good;
	if (options.check_only || copy.path == NULL ||
	    access(copy.path, F_OK) == -1 || configure(&copy) == -1)
		return (-1);
	config.refused = true;
	log_error("keeping the old configuration, from %s; correct %s, and "
		  "reload pmcd",
	    copy.path, options.origin.path);
	return (0);
}

int
daemon_main(int argc, char *argv[])
{
	struct fault fault;
	int result;

	if (parse_options(argc, argv) == -1)
		return (usage());
	prepare_process();
	if (configure(&options.origin) == -1 && use_last_good() == -1)
		return (EXIT_FAILURE);
	if (options.check_only) {
		if (event_check_files() == -1 || definitions_check() == -1)
			return (EXIT_FAILURE);
		log_info("the configuration is valid");
		return (EX_OK);
	}

	if ((result = start(&fault)) == 0) {
		notify(NOTIFY_READY);
		result = serve_run();
		notify(NOTIFY_STOPPING);
		log_info("exiting");
	} else {
		log_error("%s", fault.message);
	}
	serve_finish();
	if (pidfile != NULL && pidfile_remove(pidfile) == -1)
		log_warn("cannot remove the pidfile: %s", strerror(errno));
	return (result == 0 ? EX_OK : EXIT_FAILURE);
}
