#include "cache/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <set>

#include "cache/echo_recipe.hpp"
#include "cache/entry.hpp"
#include "cache/folder.hpp"
#include "compile/nvrtc.hpp"
#include "support/expect_error.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

namespace fs = std::filesystem;
using test::echo_recipe;

class DiskCache : public testing::Test {
 protected:
  /// Also checks the binary.
  static bool compiles(const Recipe& recipe) {
    const Counters before = counters();
    EXPECT_EQ(find_or_compile(recipe), test::echo_binary(recipe));
    const Counters after = counters();
    EXPECT_EQ(after.compiles + after.disk_hits, before.compiles + before.disk_hits + 1);
    return after.compiles > before.compiles;
  }

  /// Two kernels come out right, with one warning between them that gives the cause.
  [[nodiscard]] bool warns_once(std::string_view cause) const {
    const bool compiled = compiles(echo_recipe("new")) && compiles(echo_recipe("newer"));
    return compiled && !HasFailure() && scope.messages().size() == 1 &&
           scope.messages()[0].find(cause) != std::string::npos;
  }

  test::ScopedSettings scope;
  std::string folder = settings().cache_dir;
};

TEST_F(DiskCache, CompilesOnceIntoAPrivateFolder) {
  scope.set(&Settings::cache_dir, folder + "/deep/er/");
  EXPECT_TRUE(compiles(echo_recipe("a")));
  EXPECT_FALSE(compiles(echo_recipe("a")));
  EXPECT_EQ(test::files_in_cache(), 1);
  EXPECT_EQ(fs::status(folder + "/deep/er").permissions(), fs::perms::owner_all);
  EXPECT_TRUE(scope.messages().empty());
}

TEST_F(DiskCache, MakesEntriesAsReadableAsTheirFolderAndTheUmaskAllow) {
  open_cache_folder(folder);
  for (const auto& [mask, of_folder, of_entry] : {std::array{022, 0700, 0600},
                                                  {022, 0770, 0640},
                                                  {022, 0755, 0644},
                                                  {022, 0711, 0600},
                                                  {077, 0755, 0600},
                                                  {077, 0770, 0600},
                                                  {027, 0755, 0640}}) {
    clear_cache(folder);
    chmod(folder.c_str(), of_folder);
    const mode_t before = umask(mask);
    compiles(echo_recipe("a"));
    umask(before);
    EXPECT_EQ(fs::status(list_cache(folder).at(0).file).permissions(), static_cast<fs::perms>(of_entry));
  }
}

TEST_F(DiskCache, MissesWhenAnyPartOfTheKeyChanges) {
  const auto recipe_for = [](const KernelSource& source, int capability = 90) {
    Recipe recipe = nvrtc_recipe(source, {capability});
    recipe.build = test::echo_binary;
    return recipe;
  };
  const KernelSource source = test::plain_kernel("*data = 1;");
  KernelSource fast = source;
  fast.fast_math = true;
  KernelSource other_template = source;
  other_template.text.insert(0, "// A later release.\n");
  Recipe other_compiler = recipe_for(source);
  other_compiler.compiler = "NVRTC 99.0";

  const std::vector<Recipe> recipes = {recipe_for(source),
                                       recipe_for(test::plain_kernel("*data = 2;")),
                                       recipe_for(test::plain_kernel("*data = 1;", "float")),
                                       recipe_for(test::plain_kernel("*data = 1;", "int", "void helper();")),
                                       recipe_for(fast),
                                       recipe_for(source, 80),
                                       recipe_for(other_template),
                                       other_compiler};
  for (const Recipe& recipe : recipes) EXPECT_TRUE(compiles(recipe));
  for (const Recipe& recipe : recipes) EXPECT_FALSE(compiles(recipe));
}

TEST_F(DiskCache, MendsADamagedEntryAndOneWhoseNameCollides) {
  compiles(echo_recipe("a"));
  const std::string path = list_cache(folder).at(0).file;
  const std::string good = read_regular_file(path).value_or("");
  std::string flipped = good;
  flipped.at(good.size() - 2) ^= 1;
  for (const std::string& bad :
       {std::string(), good.substr(0, good.size() / 2), flipped, encode_entry(entry_for(echo_recipe("b")))}) {
    replace_file(path, bad);
    EXPECT_TRUE(compiles(echo_recipe("a")));
    EXPECT_EQ(read_regular_file(path), good);
  }
}

TEST_F(DiskCache, KeepsNothingOfAFailedCompile) {
  Recipe failing = echo_recipe("a");
  failing.build = [](const Recipe&) -> std::string { throw CompileError("rejected", "", ""); };
  EXPECT_ERROR(compile, "rejected", find_or_compile(failing));
  EXPECT_EQ(test::files_in_cache(), 0);
  EXPECT_TRUE(compiles(echo_recipe("a")));
}

TEST_F(DiskCache, MakesAMissAnErrorWhenCompilingIsOff) {
  EXPECT_TRUE(warm_cache(echo_recipe("a")));
  EXPECT_FALSE(warm_cache(echo_recipe("a")));
  scope.set(&Settings::no_compile, true);
  EXPECT_FALSE(compiles(echo_recipe("a")));
  EXPECT_ERROR(cache_miss, "'*x0 = *x1' on f16 f32 for sm_90", find_or_compile(echo_recipe("b")));
}

TEST_F(DiskCache, WorksInSilenceWithNoFolder) {
  scope.set(&Settings::cache_dir, "");
  EXPECT_TRUE(compiles(echo_recipe("a")));
  EXPECT_TRUE(scope.messages().empty());
  EXPECT_ERROR(io, "SCALARJIT_CACHE_DIR", warm_cache(echo_recipe("a")));
}

TEST_F(DiskCache, WorksWhenThePathIsAFile) {
  replace_file(folder, "mine");
  EXPECT_TRUE(warns_once("is a file"));
  EXPECT_ERROR(io, "is a file", warm_cache(echo_recipe("a")));
  EXPECT_EQ(read_regular_file(folder), "mine");
}

TEST_F(DiskCache, LoadsNothingFromAFolderThatAnyoneCanWrite) {
  compiles(echo_recipe("new"));
  fs::permissions(folder, fs::perms::all);
  EXPECT_TRUE(warns_once("other users"));
}

TEST_F(DiskCache, WorksWhenTheDiskIsFull) {
  const pid_t child = test::start_child([&] {
    const rlimit limit{64, 64};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    return warns_once("cannot write") ? 0 : 1;
  });
  EXPECT_EQ(test::finish_child(child), 0);
  EXPECT_EQ(test::files_in_cache(), 0);
}

TEST_F(DiskCache, ServesAnotherUserFromAReadOnlyFolder) {
  fs::create_directory(folder);
  chmod(folder.c_str(), 0755);
  compiles(echo_recipe("a"));
  chmod(folder.c_str(), 0555);
  const pid_t child = test::start_child([&] {
    // Permissions do not bind root, so the child becomes an ordinary user.
    if (chdir(folder.c_str()) != 0 || (geteuid() == 0 && setuid(65534) != 0)) return 2;
    scope.set(&Settings::cache_dir, ".");
    return !compiles(echo_recipe("a")) && scope.messages().empty() && warns_once("Permission denied") ? 0 : 1;
  });
  EXPECT_EQ(test::finish_child(child), 0);
  chmod(folder.c_str(), 0700);
}

TEST_F(DiskCache, StaysNearItsCapAndKeepsWhatIsInUse) {
  scope.set(&Settings::cache_max_mb, 1);
  compiles(echo_recipe("in use"));
  const std::set<std::string> foreign = {"notes.txt", "0123456789abcdef.cubin", "my.sjkernel",
                                         "0123456789abcdef.sjkernel.backup"};
  for (const std::string& name : foreign) replace_file(folder + "/" + name, "mine");

  for (int k = 0; k < 200; ++k) {
    compiles(echo_recipe(std::to_string(k) + std::string(10'000, ' ')));
    ASSERT_FALSE(compiles(echo_recipe("in use")));
    // The file system's clock is coarse, so age everything by hand.
    for (const auto& file : fs::directory_iterator(folder)) {
      fs::last_write_time(file, file.last_write_time() - std::chrono::minutes(1));
    }
  }
  const std::vector<CacheListing> entries = list_cache(folder);
  std::int64_t total = 0;
  for (const CacheListing& entry : entries) total += entry.bytes;
  EXPECT_NEAR(static_cast<double>(total), 1 << 20, 1 << 16);
  EXPECT_TRUE(compiles(echo_recipe("0" + std::string(10'000, ' '))));

  const std::size_t count = list_cache(folder).size();
  EXPECT_EQ(clear_cache(folder), count);
  std::set<std::string> left;
  for (const auto& file : fs::directory_iterator(folder)) left.insert(file.path().filename());
  EXPECT_EQ(left, foreign);
}

TEST_F(DiskCache, ListsEntriesOfAnyCompilerAndMarksUnreadableOnes) {
  EXPECT_TRUE(list_cache(folder).empty());
  compiles(echo_recipe("a"));
  const std::string future = folder + "/0123456789abcdef.sjkernel";
  replace_file(future, "scalarjit cache 3\n");
  fs::last_write_time(future, fs::last_write_time(future) - std::chrono::hours(1));

  const std::vector<CacheListing> entries = list_cache(folder);
  ASSERT_EQ(entries.size(), 2U);
  const CacheListing& entry = entries[0];
  EXPECT_TRUE(entry.readable);
  EXPECT_EQ((std::vector{entry.expression, entry.types, entry.schedule, entry.compiler, entry.target}),
            (std::vector<std::string>{"*x0 = *x1", "f16 f32", "tiled", "Echo 1.0", "sm_90"}));
  EXPECT_EQ(entry.bytes, fs::file_size(entry.file));
  EXPECT_FALSE(entries[1].readable);
  EXPECT_EQ(entries[1].file, future);
}

TEST_F(DiskCache, TrimsOnlyOldLeftovers) {
  open_cache_folder(folder);
  const std::string stem = folder + "/0123456789abcdef.sjkernel";
  for (const char* suffix : {".lock", ".tmp-oldold", ".tmp-newnew"}) replace_file(stem + suffix, "");
  for (const char* suffix : {".lock", ".tmp-oldold"}) {
    fs::last_write_time(stem + suffix, fs::file_time_type::clock::now() - std::chrono::hours(2));
  }
  trim_cache(folder, 1 << 20);
  EXPECT_EQ(test::files_in_cache(), 1);
  EXPECT_TRUE(fs::exists(stem + ".tmp-newnew"));
}

}  // namespace
}  // namespace scalarjit
