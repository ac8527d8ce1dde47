find_path(PROTOZERO protozero/pbf_reader.hpp REQUIRED)

perfgap_library(profile perfgap_base perfgap_os perfgap_stats perfgap_recording nlohmann_json::nlohmann_json)

# The end-to-end tests read recordings. Their target is defined later, if at all.
function(perfgap_link_profile_to_e2e_test)
    if(TARGET e2e_test)
        target_link_libraries(e2e_test PRIVATE perfgap_profile)
    endif()
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL perfgap_link_profile_to_e2e_test)
