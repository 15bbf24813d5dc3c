AC_PREREQ([2.69])
AC_INIT([bergfs], [1.1.0])
AC_CONFIG_SRCDIR([src/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
m4_syscmd([contrib/list-sources])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

AC_CHECK_TYPE([__int128], [], [AC_MSG_ERROR([bergfs needs a 64-bit compiler with __int128])])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "");])],
                  [], [AC_MSG_ERROR([bergfs needs a little-endian machine])])

PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.10])
PKG_CHECK_MODULES([CORE], [libcjson uuid libcurl >= 7.75 libcrypto sqlite3 expat yaml-0.1
                           libdeflate zlib libzstd liblz4 libbrotlidec libbrotlienc libxxhash])
AC_CHECK_LIB([snappy], [snappy_compress], [CORE_LIBS="$CORE_LIBS -lsnappy"],
             [AC_MSG_ERROR([libsnappy was not found])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_ARG_WITH([libpq], [AS_HELP_STRING([--without-libpq], [leave out the SQL catalog on PostgreSQL])])
AS_IF([test "$with_libpq" != no],
  [PKG_CHECK_MODULES([LIBPQ], [libpq],
     [CORE_CFLAGS="$CORE_CFLAGS -DHAVE_LIBPQ $LIBPQ_CFLAGS"],
     [AC_MSG_WARN([libpq was not found, so PostgreSQL catalogs cannot be mounted])])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST])],
  [AC_SUBST([SANITIZERS],
            ["-fsanitize=$enableval -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
