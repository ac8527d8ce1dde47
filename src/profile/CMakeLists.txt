find_path(PROTOZERO protozero/pbf_reader.hpp REQUIRED)

perfgap_library(profile perfgap_base perfgap_os perfgap_stats perfgap_recording nlohmann_json::nlohmann_json)
