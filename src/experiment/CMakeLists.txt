perfgap_library(experiment perfgap_base perfgap_os perfgap_profile perfgap_stats perfgap_causes
    nlohmann_json::nlohmann_json)
target_link_libraries(perfgap_experiment PRIVATE toml PkgConfig::pugixml PkgConfig::xxhash)
