perfgap_library(report perfgap_base nlohmann_json::nlohmann_json)
