perfgap_library(report perfgap_base nlohmann_json::nlohmann_json)

# The page's script and style are bundled from web/src and compiled in.
find_program(ESBUILD esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web/src)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/*)
add_custom_command(OUTPUT page_assets.cpp
    BYPRODUCTS main.js page.css explorer.js explorer.css
    COMMAND ${ESBUILD} ${web}/main.ts ${web}/page.css ${web}/explorer/explorer.ts ${web}/explorer/explorer.css
        --bundle --minify --target=es2022 --log-level=warning --entry-names=[name] --outdir=.
    COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_assets.cmake
    DEPENDS ${web_sources} embed_assets.cmake
    COMMENT "Bundling the pages' scripts and styles" VERBATIM)
target_sources(perfgap_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
