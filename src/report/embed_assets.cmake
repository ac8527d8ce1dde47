# Writes page_assets.cpp from the bundles in the current folder.

# A content security policy wants a hash in base64, and CMake gives hexadecimal: three digits make two characters.
function(sha256_base64 text result)
    set(alphabet "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
    string(SHA256 hex "${text}")
    set(encoded "")
    foreach(offset RANGE 0 63 3)
        string(SUBSTRING "${hex}00" ${offset} 3 digits)
        foreach(part "/ 64" "% 64")
            math(EXPR index "0x${digits} ${part}")
            string(SUBSTRING ${alphabet} ${index} 1 character)
            string(APPEND encoded ${character})
        endforeach()
    endforeach()
    string(SUBSTRING ${encoded} 0 43 encoded)
    set(${result} "${encoded}=" PARENT_SCOPE)
endfunction()

function(embed name bundle)
    file(READ ${bundle} text)
    sha256_base64("${text}" hash)
    file(APPEND page_assets.cpp "const Asset ${name}{R\"asset(${text})asset\", \"${hash}\"};\n")
endfunction()

file(WRITE page_assets.cpp "#include \"report/page.h\"\nnamespace perfgap::report {\n")
embed(page_script main.js)
embed(page_style page.css)
file(APPEND page_assets.cpp "}\n")
