find_package(Boost REQUIRED)

perfgap_library(stats perfgap_base Boost::headers)
