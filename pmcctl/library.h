/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The libraries that only a few commands need.  They are loaded when first
 * wanted, because linking them would slow the start of every "pmcctl stat".
 */

#ifndef PMCCTL_LIBRARY_H
#define PMCCTL_LIBRARY_H

#define ZLIB_CONST

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <gelf.h>
#include <math.h>
#include <zlib.h>

/* clang-format off */
#define ELFUTILS_FUNCTIONS(X) \
	X(dwarf_begin_elf) X(dwarf_end) X(dwarf_get_units) X(dwarf_getsrc_die) \
	X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_ranges) \
	X(dwelf_elf_gnu_build_id) X(dwelf_elf_gnu_debuglink) \
	X(elf_begin) X(elf_end) X(elf_getdata) X(elf_getshdrstrndx) \
	X(elf_kind) X(elf_memory) X(elf_nextscn) X(elf_strptr) \
	X(elf_version) X(gelf_getphdr) X(gelf_getshdr) X(gelf_getsym)

#define LIBEVENT_FUNCTIONS(X) \
	X(evbuffer_add) X(evconnlistener_disable) X(evconnlistener_enable) \
	X(evconnlistener_get_base) X(evconnlistener_get_fd) \
	X(evconnlistener_new_bind) X(evconnlistener_set_error_cb) \
	X(event_add) X(event_base_dispatch) X(event_base_free) \
	X(event_base_loopexit) X(event_base_new) X(event_base_once) \
	X(event_free) X(event_new) X(evhttp_add_header) \
	X(evhttp_bind_listener) X(evhttp_clear_headers) X(evhttp_find_header) \
	X(evhttp_free) X(evhttp_new) X(evhttp_parse_query_str) \
	X(evhttp_request_get_command) X(evhttp_request_get_evhttp_uri) \
	X(evhttp_request_get_output_buffer) \
	X(evhttp_request_get_output_headers) X(evhttp_send_error) \
	X(evhttp_send_reply) X(evhttp_set_allowed_methods) X(evhttp_set_cb) \
	X(evhttp_set_gencb) X(evhttp_set_max_body_size) \
	X(evhttp_set_max_headers_size) X(evhttp_set_timeout) \
	X(evhttp_uri_get_path) X(evhttp_uri_get_query)

#define LIBM_FUNCTIONS(X) \
	X(exp) X(lgamma) X(log1p) X(sqrt)

#define ZLIB_FUNCTIONS(X) \
	X(crc32) X(deflate) X(deflateEnd) X(deflateInit2_)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name */
#define LIBRARY_POINTER(name) __typeof__(name) *name;

extern struct elfutils {
	ELFUTILS_FUNCTIONS(LIBRARY_POINTER)
} elfutils;

extern struct libevent {
	LIBEVENT_FUNCTIONS(LIBRARY_POINTER)
} libevent;

extern struct libm {
	LIBM_FUNCTIONS(LIBRARY_POINTER)
} libm;

extern struct zlib {
	ZLIB_FUNCTIONS(LIBRARY_POINTER)
} zlib;

/* These fill in the pointers above, or die. */
void library_need_elfutils(void);
void library_need_libevent(void);
void library_need_libm(void);
void library_need_zlib(void);

/* For free(3).  NULL if it is not a C++ name, or there is no C++ run time. */
char *library_demangle(const char *);

#endif
