pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib libdeflate libzstd)

perfgap_library(base fmt::fmt Threads::Threads PkgConfig::re2 PkgConfig::compression tsl::robin_map)
