#include "inspect/symbols.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* It opens the running program even after a deployment has replaced the file. */
static const char OWN_PROGRAM[] = "/proc/self/exe";

typedef struct {
    code_segment **end; /* of the list */
    code_place *places;
    size_t count;
    const char *program;
    bool has_memory;
} segment_search;

size_t first_place_from(const code_place *places, size_t count, uintptr_t address) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (places[middle].address < address) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static void find_build_id(code_segment *segment, const Elf64_Phdr *notes) {
    const char *const start = (const char *)(segment->bias + notes->p_vaddr);
    const size_t step = max_size(notes->p_align, 4);
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes->p_filesz;) {
        const Elf64_Nhdr *const note = (const void *)(start + at);
        const size_t body = round_up(at + sizeof *note + note->n_namesz, step);
        at = round_up(body + note->n_descsz, step);
        if (at <= notes->p_filesz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 && note->n_descsz <= BUILD_ID_MAX) {
            memcpy(segment->build_id, start + body, note->n_descsz);
            segment->build_id_length = note->n_descsz;
            segment->build_id_offset = notes->p_offset + body;
        }
    }
}

static void add_segment(segment_search *search, const struct dl_phdr_info *file, const Elf64_Phdr *code) {
    const size_t into_page = code->p_offset % PAGE_BYTES;
    const uintptr_t start = file->dlpi_addr + code->p_vaddr - into_page;
    const uintptr_t limit = round_up(start + into_page + code->p_memsz, PAGE_BYTES);
    const size_t first = first_place_from(search->places, search->count, start);
    const size_t count = first_place_from(search->places, search->count, limit) - first;
    const bool is_program = file->dlpi_name[0] == '\0';
    if (count == 0 && !is_program) {
        return;
    }
    const char *const path = is_program ? search->program : file->dlpi_name;
    code_segment *const segment = malloc(sizeof *segment + strlen(path) + 1);
    if (!segment) {
        search->has_memory = false;
        return;
    }
    *segment = (code_segment){.start = start,
                              .limit = limit,
                              .offset = code->p_offset - into_page,
                              .bias = file->dlpi_addr,
                              .places = search->places + first,
                              .place_count = count,
                              .is_program = is_program};
    memcpy(segment->path, path, strlen(path) + 1);
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        if (file->dlpi_phdr[i].p_type == PT_NOTE) {
            find_build_id(segment, &file->dlpi_phdr[i]);
        }
    }
    *search->end = segment;
    search->end = &segment->next;
}

static int add_segments(struct dl_phdr_info *file, size_t size, void *search) {
    (void)size;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        if (file->dlpi_phdr[i].p_type == PT_LOAD && (file->dlpi_phdr[i].p_flags & PF_X)) {
            add_segment(search, file, &file->dlpi_phdr[i]);
        }
    }
    return 0;
}

static extent map_file(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (extent){0};
    }
    struct stat status;
    const size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *const start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    return start == MAP_FAILED ? (extent){0} : (extent){start, size};
}

/* NULL unless the file has all of that part. */
static const void *part_of(extent file, size_t offset, size_t size) {
    return file.address && offset <= file.capacity && size <= file.capacity - offset
               ? (const char *)file.address + offset
               : NULL;
}

static void name_from_table(code_segment *segment, const Elf64_Shdr *section, const Elf64_Shdr *strings) {
    const Elf64_Sym *const symbols = part_of(segment->file, section->sh_offset, section->sh_size);
    const char *const names = part_of(segment->file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != '\0') {
        return;
    }
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + section->sh_size / sizeof *symbol; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_name >= strings->sh_size) {
            continue;
        }
        const uintptr_t start = segment->bias + symbol->st_value;
        for (size_t at = first_place_from(segment->places, segment->place_count, start);
             at < segment->place_count && segment->places[at].address - start < symbol->st_size; at++) {
            segment->places[at].function = names + symbol->st_name;
        }
    }
}

/* The build id shows whether the file is still the one that was loaded. Another would give wrong names. */
static void name_functions(code_segment *segment) {
    const extent file = segment->file = map_file(segment->is_program ? OWN_PROGRAM : segment->path);
    const Elf64_Ehdr *const header = part_of(file, 0, sizeof *header);
    const void *const build_id = part_of(file, segment->build_id_offset, segment->build_id_length);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || !build_id ||
        memcmp(build_id, segment->build_id, segment->build_id_length) != 0) {
        return;
    }
    const Elf64_Shdr *const sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        const Elf64_Shdr *const section = &sections[i];
        if ((section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM) &&
            section->sh_link < header->e_shnum) {
            name_from_table(segment, section, &sections[section->sh_link]);
        }
    }
}

bool segments_find(code_segment **segments, code_place *places, size_t count) {
    KEEP_ERRNO;
    char program[PATH_MAX];
    segment_search search = {.end = segments,
                             .places = places,
                             .count = count,
                             .program = realpath(OWN_PROGRAM, program) ? program : program_invocation_name,
                             .has_memory = true};
    *segments = NULL;
    dl_iterate_phdr(add_segments, &search);
    for (code_segment *segment = *segments; segment; segment = segment->next) {
        name_functions(segment);
    }
    return search.has_memory;
}

void segments_free(code_segment *segments) {
    while (segments) {
        code_segment *const freed = segments;
        segments = freed->next;
        if (freed->file.address) {
            munmap(freed->file.address, freed->file.capacity);
        }
        free(freed);
    }
}
