// stackprof is run here. The compressed files of tests/profile/files are from vernier 1.11, rbspy 0.45 and py-spy 0.4.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <random>
#include <set>

#include "base/error.h"
#include "profile/formats/call_graph.h"
#include "profile/formats/selection.h"
#include "profile/formats/writers.h"
#include "profile/load.h"
#include "profile/views/filter.h"
#include "profile/views/flat.h"
#include "support/shell.h"

namespace perfgap::profile {
namespace {

using CountsByName = std::map<std::string, int64_t>;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::ThrowsMessage;

Profile profile_of_text(std::string_view content) { return read_profile(Input("given", content, 1 << 30)); }

Path stored_profile(const std::string& name) { return test::source_dir() / "tests/profile/files" / name; }

SampleTally main_tally(const Profile& profile) { return tally_of(profile.samples.at(profile.main_event)); }

CountsByName counts_by(const Profile& profile, Grouping grouping, SampleTally FlatRow::* column = &FlatRow::self) {
    CountsByName counts;
    for (const FlatRow& row : flat_table(profile, profile.samples.at(profile.main_event), grouping)) {
        if ((row.*column).samples > 0) counts[row.name] = (row.*column).samples;
    }
    return counts;
}

const Frame& frame_named(const Profile& profile, std::string_view name) {
    const auto found = std::ranges::find(profile.frames, profile.names.find(name).value(), &Frame::symbol);
    return profile.frames.at(found - profile.frames.begin());
}

void expect_refusal(const std::string& content, const std::string& cause) {
    EXPECT_THAT([&] { profile_of_text(content); }, ThrowsMessage<Error>(HasSubstr(cause))) << content;
}

// Writes both forms of a profile, and prints what stackprof holds of it.
constexpr std::string_view stackprof_script = R"ruby(
require 'json'
require 'stackprof'
mode = ARGV[0].to_sym
path = File.absolute_path(ARGV[2])
require path
metadata = { at: Time.now, path:, pattern: /a/, range: 1..2, ratio: 1r, type: String, huge: 10**30, größe: -300,
             'key' => 'é'.encode('ISO-8859-1'), Hash.new(7) => Object.new.extend(Comparable), again: path }
profile = StackProf.run(mode:, raw: ARGV[1] == 'true', interval: mode == :object ? 7 : 1000, metadata:) do
  start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  Basket.new.work(20) until Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) > start + 0.15
end
File.binwrite('profile.dump', Marshal.dump(profile))
File.write('profile.json', JSON.generate(profile))
frames = profile[:frames].values.map { |frame| frame.merge(name: frame[:name].gsub(/:0x\h+/, '')) }
frames.select! { |frame| frame[:name].match?(/[#.]|^\(/) }
puts JSON.generate(profile.slice(:samples).merge(frames:))
)ruby";

}  // namespace

class Stackprof : public testing::TestWithParam<std::tuple<std::string, bool>> {};

TEST_P(Stackprof, BothFormsGiveItsOwnCounts) {
    const auto& [mode, raw] = GetParam();
    const test::Shell shell;
    shell.write("sample.rb", stackprof_script);
    const auto stated = shell
                            .run(fmt::format("ruby sample.rb {} {} '{}/tests/ruby/profiled.rb'", mode, raw,
                                             test::source_dir().string()))
                            .json();
    CountsByName self, total, frames_of_name, lines;
    for (const auto& frame : stated["frames"]) {
        const std::string name = frame["name"];
        ++frames_of_name[name];
        total[name] = frame["total_samples"];
        if (frame["samples"] > 0) self[name] += frame["samples"].get<int64_t>();
        if (!name.starts_with("Basket#") || !frame.contains("lines")) continue;
        for (const auto& line : frame["lines"].items()) {
            if (line.value()[1] > 0)
                lines[name + " (profiled.rb:" + line.key() + ")"] += line.value()[1].get<int64_t>();
        }
    }
    std::erase_if(total, [&](const auto& entry) { return frames_of_name[entry.first] > 1; });
    for (const std::string file : {"profile.dump", "profile.json"}) {
        const Profile profile = load_profile(shell / file);
        const int64_t samples = stated["samples"];
        EXPECT_EQ(profile.main_event, mode == "object" ? "objects" : mode);
        EXPECT_EQ(main_tally(profile).samples, samples);
        EXPECT_NEAR(main_tally(profile).weight, static_cast<double>(samples) * (mode == "object" ? 7 : 0.001), 1e-6);
        EXPECT_THAT(counts_by(profile, Grouping::symbol), IsSupersetOf(self));  // a sample may have no frame
        EXPECT_THAT(counts_by(profile, Grouping::symbol, &FlatRow::total), IsSupersetOf(total));
        EXPECT_THAT(counts_by(profile, Grouping::line), IsSupersetOf(lines));
        // Its `gc_samples` counts signals, and on a busy machine can differ from the stacks that it stored for them.
        const auto collecting = total.find("(garbage collection)");
        EXPECT_EQ(counts_by(profile, Grouping::module)["GC"], collecting == total.end() ? 0 : collecting->second);
        EXPECT_EQ(frame_named(profile, "Basket#work").kind, FrameKind::ruby);
        EXPECT_EQ(profile.names[frame_named(profile, "Basket#work").library], "profiled.rb");
        EXPECT_EQ(frame_named(profile, "Integer#times").kind, FrameKind::ruby_vm);
        EXPECT_EQ(testing::Value(profile.warnings, Contains(HasSubstr("raw: true"))), !raw);
    }
    const std::string dump = read_file(shell / "profile.dump");
    for (size_t size = dump.size() - 1; size > 1000; size /= 2) expect_refusal(dump.substr(0, size), "cut short");
    expect_refusal(dump + dump, "more follows the end");
}

INSTANTIATE_TEST_SUITE_P(Modes, Stackprof, testing::Combine(testing::Values("cpu", "wall", "object"), testing::Bool()));

TEST(StackprofJson, RawStacksHaveTheirLinesAndTimes) {
    Profile profile = profile_of_text(R"({"mode":"wall","interval":500,"samples":5,"missed_samples":5,
        "frames":{"8":{"name":"Shop#sell","file":"/app/shop.rb","line":2},"16":{"name":"Shop#tax","file":"a.rb","line":7}},
        "raw":[2,8,16,2, 2,8,16,1, 1,8,1], "raw_lines":[2,3,8,2, 2,4,9,1, 1,5,1],
        "raw_sample_timestamps":[1000000,2000000,3000000,4000000]})");
    EXPECT_EQ(main_tally(profile).samples, 5);
    EXPECT_THAT(counts_by(profile, Grouping::line, &FlatRow::total),
                IsSupersetOf(CountsByName{{"Shop#sell (shop.rb:3)", 2},
                                          {"Shop#sell (shop.rb:4)", 1},
                                          {"Shop#sell (shop.rb:5)", 1},
                                          {"Shop#tax (a.rb:8)", 2}}));
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("missed 50")));
    apply_filter({.from = 1.5}, profile);
    EXPECT_EQ(counts_by(profile, Grouping::line),
              (CountsByName{{"Shop#sell (shop.rb:5)", 1}, {"Shop#tax (a.rb:9)", 1}}));
}

TEST(StackprofJson, SaysWhatIsWrong) {
    const std::string start = R"({"mode":"cpu","interval":1000,"samples":1,"missed_samples":0,"frames":{"8":{}},)";
    expect_refusal(start + R"("raw":[1,9,1]})", "given is not a whole stackprof profile: it lacks the frame 9");
    expect_refusal(start + R"("raw":[5,8,1]})", "its last stack is not whole");
    expect_refusal(start + R"("raw":[1,8,-1]})", "a number of samples cannot be -1");
    expect_refusal(start + R"("raw":[1,"eight",1]})", "where a number belongs");
    EXPECT_EQ(main_tally(profile_of_text(start + R"("raw":[1,"8",1]})")).samples, 1);
    expect_refusal(start + R"("raw":[1,8)", "cut short");
    expect_refusal(start + R"("raw":[1;8]})", "broken at offset");
    expect_refusal(start + R"("x":)" + std::string(100'000, '['), "nested more than");
}

TEST(JsonLists, GiveTheSameNumbersHoweverTheyAreWritten) {
    std::mt19937_64 random(3);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::string> items(random() % 30);
        for (std::string& item : items) {
            item = std::to_string(random() >> (random() % 64));
            if (random() % 3 == 0) item += "." + std::to_string(random() >> (random() % 64));
            if (random() % 40 == 0) item = fmt::format(" -{}e-3", item);
        }
        const std::string skipped =
            std::string(random() % 200, ' ') + std::array{R"("a]","b")", R"("\"]",1)", "[1],{}", "1,null"}[round % 4];
        std::vector<double> numbers;
        Selection selection;
        selection["taken"].into(numbers);
        select_from_json(fmt::format(R"({{"skipped":[{}],"taken":[{}]}})", skipped, fmt::join(items, ",")), selection);
        ASSERT_EQ(numbers.size(), items.size());
        for (size_t i = 0; i < items.size(); ++i) EXPECT_DOUBLE_EQ(numbers[i], std::stod(items[i])) << items[i];
    }
}

TEST(GuessedStacks, KeepEveryFunctionsCountsInGraphsWithCycles) {
    for (uint64_t seed = 0; seed < 300; ++seed) {
        std::mt19937_64 random(seed);
        std::vector<GraphFunction> graph(2 + random() % 12);
        const auto count = [](std::vector<GraphFunction>& counted, const GuessedStack& stack) {
            counted[stack.functions.front()].self += stack.count;
            for (const uint32_t function : std::set(stack.functions.begin(), stack.functions.end()))
                counted[function].total += stack.count;
        };
        std::map<std::pair<uint32_t, uint32_t>, int64_t> calls;
        for (uint64_t left = 1 + random() % 20; left > 0; --left) {
            GuessedStack stack{std::vector<uint32_t>(1 + random() % 8), static_cast<int64_t>(1 + random() % 50)};
            for (uint32_t& function : stack.functions) function = random() % graph.size();
            for (size_t i = 1; i < stack.functions.size(); ++i)
                calls[{stack.functions[i - 1], stack.functions[i]}] += stack.count;
            count(graph, stack);
        }
        for (const auto& [call, times] : calls) graph[call.first].callers.push_back({call.second, times});
        std::vector<GraphFunction> guessed(graph.size());
        for (const GuessedStack& stack : guess_stacks(graph)) count(guessed, stack);
        for (size_t i = 0; i < graph.size(); ++i) {
            ASSERT_EQ(guessed[i].self, graph[i].self) << seed;
            ASSERT_EQ(guessed[i].total, graph[i].total) << seed;
        }
    }
}

TEST(GuessedStacks, GoThroughAMethodThatCallsItselfByABlock) {
    enum : uint32_t { program, method, each, block, leaf };
    const auto stacks = guess_stacks({{0, 9, {}},
                                      {0, 9, {{program, 9}}},
                                      {0, 9, {{method, 9}, {block, 9}}},
                                      {0, 9, {{each, 9}}},
                                      {9, 9, {{each, 9}}}});
    ASSERT_EQ(stacks.size(), 1U);
    EXPECT_THAT(stacks[0].functions, testing::ElementsAre(leaf, each, block, each, method, program));
}

TEST(Vernier, WallTimeIsAsVernierViewShowsIt) {
    Profile profile = load_profile(stored_profile("vernier-wall.json.gz"));
    EXPECT_EQ(counts_by(profile, Grouping::thread), (CountsByName{{"v.rb", 81}, {"napper", 97}}));
    EXPECT_EQ(tally_of(profile.samples.at("objects")).samples, 243);
    EXPECT_EQ(frame_named(profile, "String#upcase").kind, FrameKind::ruby_vm);
    EXPECT_EQ(profile.names[frame_named(profile, "Basket#depth").library], "profiled.rb");
    EXPECT_THAT(write_collapsed(profile, "wall"), HasSubstr("Kernel#sleep"));
    EXPECT_THAT(write_collapsed(profile, "cpu"), testing::Not(HasSubstr("Kernel#sleep")));
    apply_filter({.thread = "v.rb"}, profile);
    EXPECT_THAT(counts_by(profile, Grouping::symbol),
                IsSupersetOf(CountsByName{
                    {"String#upcase", 20}, {"Basket#depth", 19}, {"Basket#labels", 17}, {"#<Class>#rate", 1}}));
    EXPECT_EQ(counts_by(profile, Grouping::line)["Basket#depth (profiled.rb:9)"], 19);
}

TEST(Vernier, TheIntervalComesFromTheTimes) {
    const std::string text =
        R"({"meta":{"interval":1,"product":"Ruby/Vernier","preprocessedProfileVersion":48},"threads":[
        {"name":"main","stringArray":["A#work","Kernel#sleep","gem:a-1.0:a.rb","<cfunc>"],
         "funcTable":{"name":[0,1],"fileName":[2,3]},"frameTable":{"func":[0,1],"line":[4,0]},
         "stackTable":{"frame":[0,1],"prefix":[null,0]},
         "samples":{"stack":[0,1,0],"time":[5000,5100,6100],"weight":[400,4000,400]}}]})";
    Profile profile = profile_of_text(text);
    EXPECT_NEAR(main_tally(profile).weight, 1.2, 1e-9);
    EXPECT_EQ(profile.names[frame_named(profile, "A#work").library], "gems/a-1.0/a.rb");
    apply_filter({.from = 0.5995}, profile);
    EXPECT_EQ(counts_by(profile, Grouping::symbol), (CountsByName{{"A#work", 400}, {"Kernel#sleep", 2000}}));
    std::string circular = text;
    RE2::Replace(&circular, "null,0", "1,0");
    expect_refusal(circular, "vernier profile: the number of a stack cannot be 1");
}

TEST(Vernier, RetainedObjectsAreLiveAndExact) {
    const Profile profile = load_profile(stored_profile("vernier-retained.json.gz"));
    ASSERT_EQ(profile.main_event, "live");
    EXPECT_EQ(main_tally(profile).weight, 2840);
    EXPECT_EQ(main_tally(profile).samples, 56);
    const FlatRow first = flat_table(profile, profile.samples.at("live"), Grouping::symbol).front();
    EXPECT_EQ(first.name, "String#upcase");
    EXPECT_EQ(first.self.weight, 2000);
}

TEST(Speedscope, ReadsWhatRbspyAndPySpyWrite) {
    const Profile ruby = load_profile(stored_profile("rbspy.json.gz"));
    EXPECT_EQ(ruby.main_event, "wall");
    EXPECT_EQ(main_tally(ruby).samples, 111);
    EXPECT_NEAR(main_tally(ruby).weight, 1.105108206, 1e-9);
    EXPECT_EQ(frame_named(ruby, "Kernel#require").kind, FrameKind::ruby_vm);
    const Frame& method = frame_named(ruby, "Gem.register_default_spec");
    EXPECT_EQ(std::tuple(method.kind, ruby.names[method.library], method.line),
              std::tuple(FrameKind::ruby, "ruby/3.4.0/rubygems.rb", 1260U));
    const Profile python = load_profile(stored_profile("py-spy.json.gz"));
    EXPECT_EQ(main_tally(python).samples, 64);
    EXPECT_NEAR(main_tally(python).weight, 0.64, 1e-9);
}

TEST(Speedscope, RbspysProcessesShareOneListOfWeights) {
    const Profile profile = profile_of_text(R"({"profiles":[
        {"type":"sampled","name":"rbspy profile - pid 7","unit":"seconds","samples":[[0],[0]],"weights":[0,0.001,0.019]},
        {"type":"sampled","name":"rbspy profile - pid 8","unit":"seconds","samples":[[0]],"weights":[0,0.001,0.019]}],
        "shared":{"frames":[{"name":"work","file":"-e"}]},"exporter":"rbspy@0.45.0"})");
    EXPECT_EQ(counts_by(profile, Grouping::process), (CountsByName{{"profile (pid 7)", 2}, {"profile (pid 8)", 1}}));
    EXPECT_NEAR(main_tally(profile).weight, 0.03, 1e-9);
}

TEST(Speedscope, OurOwnKeepsEventsCountsAndKinds) {
    for (const std::string file : {"vernier-wall.json.gz", "vernier-retained.json.gz", "rbspy.json.gz"}) {
        const Profile original = load_profile(stored_profile(file));
        const Profile copy = profile_of_text(write_speedscope(original, original.main_event));
        EXPECT_EQ(copy.main_event, original.main_event);
        EXPECT_NEAR(main_tally(copy).weight, main_tally(original).weight, 1e-9);
        for (const Grouping grouping : {Grouping::symbol, Grouping::type, Grouping::module, Grouping::gem})
            EXPECT_EQ(counts_by(copy, grouping, &FlatRow::total), counts_by(original, grouping, &FlatRow::total))
                << file;
    }
}

TEST(Speedscope, WeightsAreNotTakenForSamples) {
    const auto samples_of = [](std::string_view unit, std::string_view weights) {
        return main_tally(
                   profile_of_text(fmt::format(
                       R"({{"shared":{{"frames":[{{"name":"a"}}]}},"profiles":[{{"type":"sampled","unit":"{}","samples":[[0],[0]],"weights":[{}]}}]}})",
                       unit, weights)))
            .samples;
    };
    EXPECT_EQ(samples_of("none", "2,7"), 9);
    EXPECT_EQ(samples_of("none", "1000000,3000000"), 4);
    EXPECT_EQ(samples_of("none", "1000003,1000777"), 2);
    EXPECT_EQ(samples_of("milliseconds", "10,30"), 4);
    EXPECT_EQ(samples_of("nanoseconds", "1,30000000"), 2);
    EXPECT_EQ(samples_of("bytes", "16,4096"), 2);
}

TEST(Speedscope, EventsGiveTheTimeBetweenThem) {
    const std::string text = read_file(stored_profile("evented.speedscope.json"));
    const auto changed = [&](const std::string& from, const std::string& to) {
        return std::string(text).replace(text.find(from), from.size(), to);
    };
    const Profile profile = profile_of_text(text);
    const auto rows = flat_table(profile, profile.samples.at("wall"), Grouping::type);
    ASSERT_EQ(rows.size(), 2U);
    EXPECT_EQ(rows[0].name + " " + rows[1].name, "shop.Cart Cart");
    EXPECT_NEAR(rows[0].self.weight, 0.010, 1e-12);
    EXPECT_NEAR(rows[0].total.weight, 0.014, 1e-12);
    const Profile unclosed = profile_of_text(changed(R"(,{"type":"C","frame":0,"at":14})", ""));
    EXPECT_NEAR(main_tally(unclosed).weight, 0.020, 1e-12);
    expect_refusal(changed(R"("at":6,"frame":1)", R"("at":6,"frame":0)"), "closes the innermost");
    expect_refusal(changed(R"("at":6)", R"("at":1)"), "not in order of time");
}

}  // namespace perfgap::profile
