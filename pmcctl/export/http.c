/* SPDX-License-Identifier: BSD-2-Clause */

/* Serves the HTTP endpoint that Prometheus scrapes. */

#include <sys/socket.h>

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "pmcctl/base/event_loop.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/export/prometheus.h"
#include "proto/journal.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1:9763"
#define HEADERS_MAX 8192
#define IDLE_TIMEOUT_S 120 /* outlasts the usual scrape intervals */

/* The service's unit makes a message an error, unless this comes before it. */
static void
mark_as_information(void)
{
	if (proto_stderr_is_journal())
		fprintf(stderr, "<%d>", LOG_INFO);
}

static void
reply(struct evhttp_request *request, int status, const char *phrase,
    const char *type, const char *body, size_t size)
{
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD &&
	    evbuffer_add(
		evhttp_request_get_output_buffer(request), body, size) == -1) {
		evhttp_send_error(request, HTTP_INTERNAL, NULL);
		return;
	}
	evhttp_add_header(
	    evhttp_request_get_output_headers(request), "Content-Type", type);
	evhttp_send_reply(request, status, phrase, NULL);
}

static bool
wants_cpus(struct evhttp_request *request, bool by_default)
{
	const char *query =
	    evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	struct evkeyvalq fields;
	const char *value;

	if (query == NULL || evhttp_parse_query_str(query, &fields) == -1)
		return (by_default);
	if ((value = evhttp_find_header(&fields, "per_cpu")) != NULL)
		by_default =
		    strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
	evhttp_clear_headers(&fields);
	return (by_default);
}

static void
on_server_gone(struct evhttp_connection *connection, void *arg)
{
	(void)arg;
	new_rows_forget(connection);
}

/*
 * Returns the request's connection if it has the header that Prometheus sends,
 * as do the agents that stand in for it, and otherwise NULL.
 */
static const void *
server_of(struct evhttp_request *request)
{
	struct evhttp_connection *connection =
	    evhttp_request_get_connection(request);

	if (evhttp_find_header(evhttp_request_get_input_headers(request),
		"X-Prometheus-Scrape-Timeout-Seconds") == NULL)
		return (NULL);
	evhttp_connection_set_closecb(connection, on_server_gone, NULL);
	return (connection);
}

/*
 * The scrape succeeds without the daemon, so that Prometheus's own "up" is
 * about the exporter.
 */
static void
on_metrics(struct evhttp_request *request, void *arg)
{
	const struct options *options = arg;
	static bool was_down;
	struct prometheus_page page = prometheus_scrape(
	    options, wants_cpus(request, options->per_cpu), server_of(request));

	if (!page.up && !was_down) {
		complain("%s", connection_failure());
	} else if (was_down && page.up) {
		mark_as_information();
		complain("pmcd answers again");
	}
	was_down = !page.up;
	reply(request, HTTP_OK, "OK",
	    "text/plain; version=0.0.4; charset=utf-8", page.text, page.length);
}

static void
on_other(struct evhttp_request *request, void *arg)
{
	static const char hint[] = "pmcd's counts are at /metrics.\n";
	const char *path =
	    evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	bool root = path != NULL && strcmp(path, "/") == 0;

	(void)arg;
	reply(request, root ? HTTP_OK : HTTP_NOTFOUND,
	    root ? "OK" : "Not Found", "text/plain; charset=utf-8", hint,
	    strlen(hint));
}

static void
on_pause_over(int fd, short what, void *listener)
{
	(void)fd, (void)what;
	evconnlistener_enable(listener);
}

/* When descriptors run out the socket stays readable, so we must pause. */
static void
on_accept_error(struct evconnlistener *listener, void *arg)
{
	static const struct timeval rest = { 0, 100000 };

	(void)arg;
	if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT,
		on_pause_over, listener, &rest) == 0)
		evconnlistener_disable(listener);
}

/* Takes "host:port", "[::1]:port", or ":port" for every interface. */
static struct addrinfo *
resolve(const char *address)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
		.ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(address, ':'), *problem = "missing";
	bool bracketed = address[0] == '[' && colon != NULL && colon[-1] == ']';
	struct addrinfo *found;
	char *host;
	int error;

	if (colon != NULL)
		strtonum(colon + 1, 0, 65535, &problem);
	if (colon == NULL || problem != NULL)
		die_usage(
		    "--listen takes host:port, as in " HTTP_DEFAULT_ADDRESS
		    ", and the port of \"%s\" is %s",
		    address, problem);
	host = must(strndup(
	    address + bracketed, (size_t)(colon - address) - 2 * bracketed));
	error =
	    getaddrinfo(*host != '\0' ? host : NULL, colon + 1, &hints, &found);
	free(host);
	if (error != 0)
		die("cannot listen on %s: %s", address, gai_strerror(error));
	return (found);
}

static struct evconnlistener *
listen_on(struct event_base *base, const char *address)
{
	struct addrinfo *found = resolve(address);
	struct evconnlistener *listener = evconnlistener_new_bind(base, NULL,
	    NULL,
	    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
	    -1, found->ai_addr, (int)found->ai_addrlen);
	char host[NI_MAXHOST], port[NI_MAXSERV];
	struct sockaddr_storage bound = { 0 };
	socklen_t len = sizeof(bound);
	int error = errno;

	freeaddrinfo(found);
	if (listener == NULL)
		die("cannot listen on %s: %s; choose another with --listen",
		    address, strerror(error));
	evconnlistener_set_error_cb(listener, on_accept_error);
	if (getsockname(evconnlistener_get_fd(listener),
		(struct sockaddr *)&bound, &len) == 0 &&
	    getnameinfo((struct sockaddr *)&bound, len, host, sizeof(host),
		port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
		mark_as_information();
		complain(bound.ss_family == AF_INET6 ?
			"serving http://[%s]:%s/metrics" :
			"serving http://%s:%s/metrics",
		    host, port);
	}
	return (listener);
}

void
http_serve(const struct options *options)
{
	struct event_base *base = loop_open();
	struct evhttp *http = must(evhttp_new(base));

	signal(SIGPIPE, SIG_IGN);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(http, HEADERS_MAX);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_timeout(http, IDLE_TIMEOUT_S);
	evhttp_set_gencb(http, on_other, NULL);
	if (evhttp_set_cb(http, "/metrics", on_metrics, (void *)options) != 0)
		die("out of memory");
	must(evhttp_bind_listener(http,
	    listen_on(base,
		options->listen != NULL ? options->listen :
					  HTTP_DEFAULT_ADDRESS)));
	loop_run();
	evhttp_free(http);
}
