#include <gmock/gmock.h>

#include "heap/hprof_writer.h"
#include "heap/indexed_dump.h"
#include "heap/sql/database.h"

namespace perfgap::heap {
namespace {

TEST(Sql, ReadsAndWritesNoOtherFile) {
    const IndexedDump graph(HprofWriter().finish());
    const Values values(*graph);
    const test::TempDir folder;
    const std::string existing = folder.write("existing", "");  // an empty file is a database
    const auto refusal_of = [&](const std::string& statement) -> std::string {
        try {
            sql::run_query(values, statement, {});
            return "";
        } catch (const Error& error) {
            return error.what();
        }
    };
    for (const std::string& file : {existing, folder / "new", folder.path().string()}) {
        for (const char* form :
             {"ATTACH '{}' AS other", "ATTACH 'file:{}?mode=ro' AS other", "VACUUM INTO '{}'", "VACUUM main INTO '{}'",
              "PRAGMA temp_store_directory = '{}'", "SELECT 1; PRAGMA temp_store_directory = '{}'",
              "SELECT 1; ATTACH '{}' AS other", "EXPLAIN PRAGMA temp_store_directory = '{}'",
              "CREATE VIRTUAL TABLE temp.other USING csv(filename = '{}')"}) {
            EXPECT_THAT(refusal_of(fmt::format(fmt::runtime(form), file)), testing::HasSubstr("can only be read"))
                << form;
        }
        for (const char* form : {"SELECT load_extension('{}')", "SELECT LOAD_EXTENSION('{}', 'start')",
                                 "SELECT fts3_tokenizer('{}')", "SELECT readfile('{}')", "SELECT writefile('{}', 'x')",
                                 "SELECT * FROM fsdir('{}')", "SELECT * FROM zipfile('{}')"}) {
            EXPECT_THAT(refusal_of(fmt::format(fmt::runtime(form), file)),
                        testing::ContainsRegex("not authorized to use function|no such (function|table)"))
                << form;
        }
    }
    for (const char* statement : {"PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL", "PRAGMA writable_schema = ON",
                                  "PRAGMA database_list", "SELECT * FROM pragma_database_list", "VACUUM", "ANALYZE"})
        EXPECT_NE(refusal_of(statement), "") << statement;
    EXPECT_EQ(refusal_of("PRAGMA table_info(objects)"), "");
    EXPECT_EQ(std::filesystem::file_size(existing), 0);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace perfgap::heap
