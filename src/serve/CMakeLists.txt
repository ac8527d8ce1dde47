perfgap_library(serve perfgap_base perfgap_os perfgap_report nlohmann_json::nlohmann_json http)
