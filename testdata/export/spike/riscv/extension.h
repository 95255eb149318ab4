// A stand-in for the little of Spike that an exported plug-in uses, since no distribution has a package of it.
// Memory is 64 bytes at address 0, and what follows is a device of one byte.
#pragma once
#include <map>
#include <memory>

typedef uint64_t reg_t;
typedef uint64_t insn_bits_t;
enum { SSTATUS_FS, SSTATUS_VS };
struct insn_t {
    insn_bits_t word;
    insn_bits_t bits() const { return word; }
};

struct trap_t { reg_t cause; };
struct insn_trap_t : trap_t { insn_trap_t(reg_t cause, bool, reg_t) : trap_t{cause} {} };
struct trap_instruction_address_misaligned : trap_t { trap_instruction_address_misaligned(bool, reg_t, reg_t, reg_t) : trap_t{0} {} };
struct trap_illegal_instruction : trap_t { trap_illegal_instruction(reg_t) : trap_t{2} {} };

struct mmu_t {
    enum { device = 64 };
    uint8_t memory[device] = {};
    int device_accesses = 0;
    template <class T> T load_reserved(reg_t at) {
        if (at + sizeof(T) > device) throw trap_t{5};
        T value;
        return std::copy_n(memory + at, sizeof value, (uint8_t *)&value), value;
    }
    template <class T> T load(reg_t at) { return at == device ? ++device_accesses : load_reserved<T>(at); }
    template <class T> void store(reg_t at, T value) {
        if (at == device) return void(device_accesses++);
        if (at + sizeof(T) > device) throw trap_t{7};
        std::copy_n((uint8_t *)&value, sizeof value, memory + at);
    }
    void yield_load_reservation() {}
};

struct processor_t;
struct csr_t {
    processor_t *proc;
    reg_t address;
    csr_t(processor_t *proc, reg_t address) : proc(proc), address(address) {}
    virtual reg_t read() const noexcept = 0;
    virtual bool unlogged_write(reg_t) noexcept = 0;
};
typedef std::shared_ptr<csr_t> csr_t_p;

struct plain_csr {
    reg_t value = 0;
    plain_csr *operator->() { return this; }
    reg_t read() { return value; }
    void write(reg_t to) { value = to; }
    void dirty(int) {}
    bool enabled(int) { return true; }
};

struct freg_t { uint64_t v[2]; };
template <class T> struct register_file {
    T at[32] = {};
    T operator[](int n) { return at[n]; }
    void write(int n, T value) { at[n] = value; }
};

struct state_t {
    register_file<reg_t> XPR;
    register_file<freg_t> FPR;
    plain_csr sstatus, fflags, frm;
    bool v = false;
    std::map<reg_t, freg_t> log_reg_write;
    std::vector<int> log_mem_read, log_mem_write;
    std::map<reg_t, csr_t_p> added;
    void add_csr(reg_t address, csr_t_p csr) { added[address] = csr; }
};

struct vector_unit {
    uint8_t reg_file[32 * 16] = {};
    reg_t VLEN = 128, vlenb = 16, vsew = 8;
    bool vill = false;
    plain_csr vtype, vl, vstart;
    template <class T> T &elt(reg_t first, reg_t index, bool) { return reg_file[first * vlenb + index]; }
    void set_mask_elt(reg_t, reg_t, bool) {}
};

struct extension_t;
struct processor_t {
    state_t state;
    mmu_t mmu;
    vector_unit VU;
    extension_t *extension;
    std::map<int, reg_t> csrs;
    state_t *get_state() { return &state; }
    mmu_t *get_mmu() { return &mmu; }
    extension_t *get_extension(const char *) { return extension; }
    const processor_t &get_isa() const { return *this; }
    unsigned get_max_xlen() const { return 64; }
    unsigned get_xlen() const { return 64; }
    reg_t pc_alignment_mask() { return ~(reg_t)2; }
    bool get_log_commits_enabled() { return false; }
    bool any_vector_extensions() { return true; }
    reg_t get_csr(int number) { return csrs[number]; }
    void put_csr(int number, reg_t value) { csrs[number] = value; }
};

typedef reg_t (*insn_func_t)(processor_t *, insn_t, reg_t);
struct insn_desc_t { insn_bits_t match, mask; insn_func_t run[8]; };
struct arg_t { virtual std::string to_string(insn_t) const = 0; };
struct disasm_insn_t { disasm_insn_t(const char *, insn_bits_t, insn_bits_t, std::vector<const arg_t *>) {} };
inline const char *xpr_name[32], *vr_name[32];

struct extension_t {
    virtual const char *name() const = 0;
    virtual void reset(processor_t &) = 0;
    virtual std::vector<insn_desc_t> get_instructions(const processor_t &) = 0;
    virtual std::vector<disasm_insn_t *> get_disasms(const processor_t *) = 0;
    virtual std::vector<csr_t_p> get_csrs(processor_t &) const = 0;
};
#define REGISTER_EXTENSION(name, make) extension_t *const plug_in = make();
