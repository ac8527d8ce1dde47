#include "sampler/stacks/elf_symbols.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

// Empty unless all of it lies within the image.
template <typename Item>
std::span<const Item> items(std::string_view image, uint64_t offset, uint64_t count) {
    if (offset > image.size() || count > (image.size() - offset) / sizeof(Item) || offset % alignof(Item) != 0)
        return {};
    return {reinterpret_cast<const Item*>(image.data() + offset), count};
}

Elf64_Ehdr header_of(std::string_view image) {
    const auto header = items<Elf64_Ehdr>(image, 0, 1);
    return header.empty() || !image.starts_with(ELFMAG) ? Elf64_Ehdr{} : header[0];
}

std::span<const Elf64_Shdr> sections_of(std::string_view image) {
    const Elf64_Ehdr header = header_of(image);
    return items<Elf64_Shdr>(image, header.e_shoff, header.e_shnum);
}

bool is_image_of(std::string_view image, const LoadedLibrary& library) {
    const Elf64_Ehdr header = header_of(image);
    return std::ranges::equal(std::as_bytes(items<Elf64_Phdr>(image, header.e_phoff, header.e_phnum)),
                              std::as_bytes(std::span(library.segments)));
}

std::string debug_file_path(std::string_view image) {
    for (const Elf64_Shdr& section : sections_of(image)) {
        const auto note = items<Elf64_Nhdr>(image, section.sh_offset, 1);
        if (section.sh_type != SHT_NOTE || note.empty() || note[0].n_type != NT_GNU_BUILD_ID) continue;
        const auto id = items<uint8_t>(image, section.sh_offset + sizeof(Elf64_Nhdr) + sizeof "GNU", note[0].n_descsz);
        std::string path = "/usr/lib/debug/.build-id/";
        for (const uint8_t& byte : id) {
            path += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
            if (&byte == id.data()) path += '/';
        }
        return path + ".debug";
    }
    return {};
}

struct ElfTable {
    std::span<const Elf64_Sym> symbols;
    std::string_view names;  // ends with a 0
};

std::optional<ElfTable> table_of(std::string_view image, uint32_t section_type) {
    const auto sections = sections_of(image);
    const auto table = std::ranges::find(sections, section_type, &Elf64_Shdr::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return std::nullopt;
    const auto names = items<char>(image, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
    if (names.empty() || names.back() != 0) return std::nullopt;
    return ElfTable{items<Elf64_Sym>(image, table->sh_offset, table->sh_size / sizeof(Elf64_Sym)),
                    {names.data(), names.size()}};
}

// The kernel maps it whole, and its section headers come last.
std::string_view vdso_image(uintptr_t base) {
    const auto header = load<Elf64_Ehdr>(base);
    return {reinterpret_cast<const char*>(base), header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

}  // namespace

ElfSymbols::ElfSymbols(const LoadedLibrary& library) : library_(library) {
    if (library.base != 0 && library.base == getauxval(AT_SYSINFO_EHDR)) {
        read_table(vdso_image(library.base), SHT_DYNSYM);
        return;
    }
    file_ = map_file(library.path.empty() ? "/proc/self/exe" : library.path);
    if (!is_image_of(file_, library) || read_table(file_, SHT_SYMTAB)) return;
    debug_file_ = map_file(debug_file_path(file_));
    if (!read_table(debug_file_, SHT_SYMTAB)) read_table(file_, SHT_DYNSYM);
}

ElfSymbols::~ElfSymbols() {
    for (const std::string_view file : {file_, debug_file_}) {
        if (!file.empty()) munmap(const_cast<char*>(file.data()), file.size());
    }
}

bool ElfSymbols::is_still_loaded() const {
    const Elf64_Phdr* first = library_.segment(PT_LOAD);
    const auto current = first != nullptr ? library_at(library_.base + first->p_vaddr) : std::nullopt;
    return current && current->base == library_.base && current->path == library_.path;
}

void ElfSymbols::release_pages() const {
    for (const std::string_view file : {file_, debug_file_}) {
        if (!file.empty()) madvise(const_cast<char*>(file.data()), file.size(), MADV_DONTNEED);
    }
}

bool ElfSymbols::read_table(std::string_view image, uint32_t section_type) {
    const auto table = table_of(image, section_type);
    if (!table) return false;
    names_ = table->names;
    functions_.reserve(table->symbols.size());
    for (const Elf64_Sym& symbol : table->symbols) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0 ||
            symbol.st_name >= names_.size() || symbol.st_value > UINT32_MAX) {
            continue;
        }
        functions_.push_back(
            {static_cast<uint32_t>(symbol.st_value), static_cast<uint32_t>(symbol.st_size), symbol.st_name});
    }
    std::ranges::sort(functions_, {}, &Function::offset);
    return true;
}

std::string_view ElfSymbols::find(uintptr_t offset) const {
    const auto after = std::ranges::upper_bound(functions_, offset, {}, &Function::offset);
    // Of several names for one function the shortest is the familiar one: `read`, not `__libc_read`.
    std::string_view best;
    for (auto alias = std::make_reverse_iterator(after); alias != functions_.rend(); ++alias) {
        if (alias->offset != std::prev(after)->offset) break;
        if (offset - alias->offset >= alias->size) continue;
        const std::string_view name = names_.data() + alias->name;
        if (best.empty() || std::pair(name.size(), name) < std::pair(best.size(), best)) best = name;
    }
    return best;
}

std::vector<std::span<char>> find_variables(const LoadedLibrary& library, const std::vector<std::string_view>& names,
                                            std::optional<size_t> size) {
    const std::string_view file = map_file(library.path);
    const auto table = is_image_of(file, library) ? table_of(file, SHT_SYMTAB) : std::nullopt;
    std::vector<std::span<char>> variables(names.size());
    for (const Elf64_Sym& symbol : table ? table->symbols : std::span<const Elf64_Sym>()) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size != size.value_or(symbol.st_size) ||
            symbol.st_name >= table->names.size())
            continue;
        const auto name = std::ranges::find(names, std::string_view(table->names.data() + symbol.st_name));
        if (name == names.end()) continue;
        variables[name - names.begin()] = {reinterpret_cast<char*>(library.base + symbol.st_value), symbol.st_size};
        if (std::ranges::none_of(variables, &std::span<char>::empty)) break;
    }
    if (!file.empty()) munmap(const_cast<char*>(file.data()), file.size());
    return variables;
}

std::span<char> find_variable(const LoadedLibrary& library, std::string_view name, std::optional<size_t> size) {
    return find_variables(library, {name}, size).front();
}

}  // namespace perfgap::sampler
