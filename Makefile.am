AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_srcdir) \
	$(CORE_CFLAGS) $(FUSE_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat-security $(WERROR) $(SANITIZERS)
# musl gives a thread only 128 KiB of stack, unless the program asks for more.
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,stack-size=8388608
ARFLAGS = cr
CORE = libbergfs.a $(CORE_LIBS) -lm

EXTRA_DIST = README.md contrib docs

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

# sources.am is made by contrib/list-sources.
noinst_LIBRARIES = libbergfs.a libdaemon.a
include sources.am

bin_PROGRAMS = bergfs bergfs-commit
bergfs_SOURCES = fs/main.c
bergfs_LDADD = libdaemon.a $(CORE) $(FUSE_LIBS)
bergfs_commit_SOURCES = fs/commit_main.c
bergfs_commit_LDADD = libdaemon.a $(CORE)
dist_man_MANS = docs/bergfs.1 docs/bergfs-commit.1

completiondir = $(datadir)/bash-completion/completions
completion_DATA = contrib/completion/bergfs contrib/completion/bergfs-commit

unitdir = $(prefix)/lib/systemd/system
unit_DATA = bergfs@.service
CLEANFILES = bergfs@.service

bergfs@.service: contrib/systemd/bergfs@.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@

include tests/tests.am
