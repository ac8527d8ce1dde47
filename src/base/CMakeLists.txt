perfgap_library(base fmt::fmt Threads::Threads PkgConfig::re2 tsl::robin_map)
