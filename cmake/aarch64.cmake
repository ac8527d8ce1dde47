# Cross-compiles for AArch64 with what scripts/aarch64-tools unpacks. What the build runs, it runs under QEMU.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

set(tools $ENV{HOME}/.cache/perfgap-aarch64)
if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(tools $ENV{XDG_CACHE_HOME}/perfgap-aarch64)
endif()
set(CMAKE_CXX_COMPILER ${tools}/host/usr/bin/aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
set(CMAKE_SYSROOT ${tools}/root)
set(CMAKE_CROSSCOMPILING_EMULATOR ${tools}/host/usr/bin/qemu-aarch64 -L ${CMAKE_SYSROOT})

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
