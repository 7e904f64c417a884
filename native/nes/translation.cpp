#include "nes/translation.hpp"

#include <cstring>

#include "nes/executable.hpp"

namespace nes {
namespace {

constexpr int kSlots = 4, kFirstSlot = kProgramStart / kProgramBank;

template <class T>
uintptr_t page_item(const T* first, int page) {
  return reinterpret_cast<uintptr_t>(first) - page * kProgramBank * sizeof(T);
}

void place_entries(const MachineCode& code, const uint8_t* copy, const void** entries) {
  for (const int entry : code.entries) *entries++ = copy + entry;
}

}  // namespace

std::unique_ptr<Translation> Translation::make(const Cartridge& cartridge) {
  if (!kHostIsKnown) return nullptr;
  const bool switched = cartridge.switches_program();
  const MachineCode code = translate(cartridge, cartridge.program.data(), kProgramStart,
                                     switched ? 0 : kSlots * kProgramBank);
  std::unique_ptr<Translation> translation(new Translation(cartridge));
  Unit& fixed = translation->fixed_;
  fixed.code = make_executable(code.bytes);
  if (!fixed.code) return nullptr;
  translation->enter_ = reinterpret_cast<Entrance>(fixed.code.get());
  fixed.entries.assign(switched ? kProgramBank : kAddresses, fixed.code.get() + code.exit);
  if (switched) {
    translation->banks_ = decltype(banks_)(cartridge.program_banks * kSlots);
  } else {
    translation->program_ = cartridge.program.data();
    place_entries(code, fixed.code.get(), &fixed.entries[kProgramStart]);
  }
  return translation;
}

uintptr_t Translation::way_out(int page) const { return page_item(fixed_.entries.data(), page); }

inline void Translation::map_slot(Pages& pages, int slot, int bank) const {
  const int page = kFirstSlot + slot;
  const Unit* unit = banks_[bank * kSlots + slot].load(std::memory_order_acquire);
  pages.banks[slot] = bank;
  pages.readable[page] = page_item(cartridge_.program_bank(bank), page);
  pages.entries[page] = unit ? page_item(unit->entries.data(), page) : way_out(page);
}

void Translation::follow_banks(Machine& machine) const {
  for (int slot = 0; slot < kSlots; ++slot) {
    const int bank = machine.state.board.banks.program[slot];
    if (bank != machine.pages.banks[slot]) map_slot(machine.pages, slot, bank);
  }
}

void Translation::prepare_pages(Machine& machine, int pc) const {
  Board& board = machine.state.board;
  Pages& pages = machine.pages;
  if (!pages.ready) {
    for (int page = 0; page < Pages::kCount; ++page) {
      const bool is_work_ram = page == kWorkRamStart / kProgramBank;
      pages.readable[page] = pages.writable[page] =
          is_work_ram ? page_item(board.work_ram, page) : 0;
      pages.entries[page] = way_out(page);
    }
    for (int slot = 0; slot < kSlots; ++slot) map_slot(pages, slot, board.banks.program[slot]);
    pages.ready = true;
  }
  if (std::memcmp(pages.banks, board.banks.program, kSlots)) follow_banks(machine);
  const int page = pc / kProgramBank, slot = page - kFirstSlot;
  if (slot >= 0 && pages.entries[page] == way_out(page)) {
    translate_bank(slot, pages.banks[slot]);
    map_slot(pages, slot, pages.banks[slot]);
  }
}

void Translation::translate_bank(int slot, int bank) const {
  const std::lock_guard lock(translating_);
  std::atomic<const Unit*>& known = banks_[bank * kSlots + slot];
  if (known) return;
  const MachineCode code = translate(cartridge_, cartridge_.program_bank(bank),
                                     kProgramStart + slot * kProgramBank, kProgramBank);
  Unit& unit = units_.emplace_back(Unit{make_executable(code.bytes), fixed_.entries});
  if (unit.code) place_entries(code, unit.code.get(), unit.entries.data());
  known = &unit;
}

}  // namespace nes
