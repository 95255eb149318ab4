// Spike keeps a register of RV32 sign-extended, and a behaviour's values are zero-extended.
static inline reg_t $as_register(processor_t *p, uint64_t value) { return $sext(value, p->get_xlen()); }

static inline void $set_x(processor_t *p, int64_t number, uint64_t value) {
    if (p->get_log_commits_enabled()) p->get_state()->log_reg_write[number << 4] = {$as_register(p, value), 0};
    p->get_state()->XPR.write(number, $as_register(p, value));
}

// An improperly boxed float reads as nan, unless that is zero.
static inline uint64_t $get_f(processor_t *p, int64_t number, unsigned width, uint64_t nan) {
    uint64_t bits = p->get_state()->FPR[number].v[0];
    return nan && $lshr(~bits, width, 64) ? nan : $cut(bits, width);
}

static inline void $set_f(processor_t *p, int64_t number, unsigned width, uint64_t value) {
    freg_t boxed = {{value | ~$cut(~(uint64_t)0, width), ~(uint64_t)0}};
    if (p->get_log_commits_enabled()) p->get_state()->log_reg_write[number << 4 | 1] = boxed;
    p->get_state()->FPR.write(number, boxed);
    p->get_state()->sstatus->dirty(SSTATUS_FS);
}

static inline uint64_t $load(processor_t *p, uint64_t address, unsigned bytes) {
    mmu_t *mmu = p->get_mmu();
    switch (bytes) {
    case 1: return mmu->load<uint8_t>(address);
    case 2: return mmu->load<uint16_t>(address);
    case 4: return mmu->load<uint32_t>(address);
    case 8: return mmu->load<uint64_t>(address);
    }
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++) value |= (uint64_t)mmu->load<uint8_t>(address + i) << 8 * i;
    return value;
}

static inline void $store(processor_t *p, uint64_t address, uint64_t value, unsigned bytes) {
    mmu_t *mmu = p->get_mmu();
    switch (bytes) {
    case 2: return mmu->store<uint16_t>(address, value);
    case 4: return mmu->store<uint32_t>(address, value);
    case 8: return mmu->store<uint64_t>(address, value);
    }
    for (unsigned i = 0; i < bytes; i++) mmu->store<uint8_t>(address + i, value >> 8 * i);
}

// The low 4 GiB of the far space are ordinary memory, and the rest reads as zero until written.
static inline std::unordered_map<uint64_t, uint8_t> &$far_bytes() {
    static std::unordered_map<uint64_t, uint8_t> bytes;
    return bytes;
}

static inline uint64_t $load_far(processor_t *p, uint64_t address, unsigned bytes) {
    if (!(address >> 32)) return $load(p, address, bytes);
    uint64_t value = 0;
    while (bytes--) value = value << 8 | $far_bytes()[address + bytes];
    return value;
}

static inline void $store_far(processor_t *p, uint64_t address, uint64_t value, unsigned bytes) {
    if (!(address >> 32)) return $store(p, address, value, bytes);
    for (unsigned i = 0; i < bytes; i++) $far_bytes()[address + i] = value >> 8 * i;
}

// $attempt takes back what an instruction has done, if an exception ends it.
struct $attempt {
    processor_t *p;
    std::vector<std::function<void()>> undos;

    // A reserving load fails on a device without reading it, and a device's store cannot be taken back anyway.
    void keep(uint64_t address, unsigned bytes) {
        mmu_t *mmu = p->get_mmu();
        size_t logged = p->get_state()->log_mem_read.size();
        for (uint64_t at = address; at != address + bytes; at++) {
            try {
                undos.push_back([mmu, at, old = mmu->load_reserved<uint8_t>(at)] { mmu->store<uint8_t>(at, old); });
            } catch (trap_t &) {
            }
        }
        mmu->yield_load_reservation();
        p->get_state()->log_mem_read.resize(logged);
    }
    void keep_far(uint64_t address, unsigned bytes) {
        if (!(address >> 32)) return keep(address, bytes);
        undos.push_back([p = p, address, bytes, old = $load_far(p, address, bytes)] { $store_far(p, address, old, bytes); });
    }
    void keep_vectors(std::vector<uint8_t> entry) {
        undos.push_back([p = p, entry = std::move(entry)] { std::copy(entry.begin(), entry.end(), (uint8_t *)p->VU.reg_file); });
    }
    void accrue(int csr, uint64_t bits) {
        reg_t old = p->get_csr(csr);
        undos.push_back([p = p, csr, old] { p->put_csr(csr, old); });
        p->put_csr(csr, old | bits);
    }

    ~$attempt() {
        if (!std::uncaught_exceptions()) return;
        for (; !undos.empty(); undos.pop_back()) {
            try {
                undos.back()();
            } catch (...) { // so the store itself has failed
            }
        }
        softfloat_exceptionFlags = 0;
        p->get_state()->log_reg_write.clear();
        p->get_state()->log_mem_write.clear();
    }
};

// $csr reaches a state of the extension.
struct $csr : csr_t {
    uint64_t &place;
    unsigned width;
    $csr(processor_t &p, reg_t number, uint64_t &place, unsigned width) : csr_t(&p, number), place(place), width(width) {}
    reg_t read() const noexcept override { return $cut(place, proc->get_xlen()); }
    bool unlogged_write(reg_t value) noexcept override { return place = $cut(value, std::min(width, proc->get_xlen())), true; }
};

static inline void $require(bool condition, insn_t insn) {
    if (!condition) throw trap_illegal_instruction(insn.bits());
}

static inline reg_t $jump(processor_t *p, reg_t target) {
    if (target & ~p->pc_alignment_mask()) throw trap_instruction_address_misaligned(p->get_state()->v, target, 0, 0);
    return target;
}

// Sets SoftFloat's rounding mode from a behaviour's: 7 is the one in frm, and 8 rounds to odd.
static inline uint_fast8_t $rounding(processor_t *p, insn_t insn, uint64_t mode) {
    if (mode == 7) mode = p->get_state()->frm->read();
    $require(mode <= 4 || mode == 8, insn);
    return softfloat_roundingMode = mode == 8 ? (uint64_t)softfloat_round_odd : mode;
}

static inline void $accrue_flags(processor_t *p) {
    if (softfloat_exceptionFlags) p->get_state()->fflags->write(p->get_state()->fflags->read() | softfloat_exceptionFlags);
    softfloat_exceptionFlags = 0;
}

// Converts to an integer of w bits, which saturates.
static inline uint64_t $to_integer(float64_t value, uint_fast8_t mode, unsigned w, bool is_signed) {
    uint_fast8_t before = softfloat_exceptionFlags;
    uint64_t greatest = $cut(~(uint64_t)0, w) >> is_signed;
    uint64_t result = is_signed ? (uint64_t)f64_to_i64(value, mode, true) : f64_to_ui64(value, mode, true);
    if (result == (is_signed ? $sext($cut(result, w), w) : $cut(result, w))) return $cut(result, w);
    softfloat_exceptionFlags = before | softfloat_flag_invalid;
    return is_signed && result >> 63 ? greatest + 1 : greatest;
}

// $group is the registers of one vector operand. Elements past its end read as zero and are not written.
struct $group {
    processor_t *p;
    const std::vector<uint8_t> &entry; // all the registers, before the instruction
    reg_t first, registers;
    bool is_fraction;

    bool is_apart(const $group &other) const { return first + registers <= other.first || other.first + other.registers <= first; }
    bool ends_with(const $group &other) const { return !other.is_fraction && first + registers == other.first + other.registers; }
    bool has(uint64_t index, unsigned width) const { return index < registers * p->VU.VLEN / width; }
    uint64_t get(uint64_t index, unsigned width, unsigned limb = 0) const {
        if (!has(index, width)) return 0;
        const uint8_t *bytes = &entry[first * p->VU.vlenb + index * width / 8 + 8 * limb];
        if (width == 1) return *bytes >> index % 8 & 1;
        uint64_t value = 0;
        for (unsigned i = std::min(width / 8, 8u); i--;) value = value << 8 | bytes[i];
        return value;
    }
    void set(uint64_t index, unsigned width, uint64_t value, unsigned limb = 0) const {
        if (!has(index, width)) return;
        if (width == 1) return p->VU.set_mask_elt(first, index, value);
        for (unsigned i = 0; i < std::min(width / 8, 8u); i++) p->VU.elt<uint8_t>(first, index * width / 8 + 8 * limb + i, true) = value >> 8 * i;
    }
};

// Returns a field of the group of 2^log_size registers from number on, which must be a legal one.
static inline $group $group_at(processor_t *p, insn_t insn, const std::vector<uint8_t> &entry, reg_t number, int log_size, reg_t field) {
    $require(log_size >= -3 && log_size <= 3, insn);
    reg_t registers = (reg_t)1 << std::max(log_size, 0), first = number + field * registers;
    $require(first % registers == 0 && first + registers <= 32 && (field + 1) * registers <= 8, insn);
    return {p, entry, first, registers, log_size < 0};
}

// $syntax prints all the operands of an instruction, so that their punctuation is kept.
struct $syntax : arg_t {
    std::string (*print)(insn_t);
    explicit $syntax(std::string (*print)(insn_t)) : print(print) {}
    std::string to_string(insn_t insn) const override { return print(insn); }
};
