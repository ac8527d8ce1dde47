# Every program that a command starts loads it, under whatever C library, so it names none.
add_library(perfgap_loader MODULE loader.cpp)
perfgap_in_process(perfgap_loader)
target_link_libraries(perfgap_loader PRIVATE perfgap_recording)
target_compile_options(perfgap_loader PRIVATE -fno-builtin -fno-sanitize=all -fno-stack-protector -U_GLIBCXX_ASSERTIONS)
target_link_options(perfgap_loader PRIVATE -fno-sanitize=all -nostdlib)
