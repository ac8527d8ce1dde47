perfgap_library(profile perfgap_base perfgap_os perfgap_stats perfgap_recording)
# The end-to-end tests read recordings.
add_library(perfgap_e2e ALIAS perfgap_profile)
