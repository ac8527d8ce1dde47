find_package(tomlplusplus REQUIRED)
find_package(pugixml REQUIRED)

perfgap_library(experiment perfgap_base perfgap_os perfgap_profile perfgap_stats nlohmann_json::nlohmann_json)
target_link_libraries(perfgap_experiment PRIVATE tomlplusplus::tomlplusplus pugixml::pugixml)
