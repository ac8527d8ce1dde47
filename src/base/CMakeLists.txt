perfgap_library(base formatting Boost::headers Threads::Threads PkgConfig::re2 PkgConfig::compression archives tsl::robin_map)
