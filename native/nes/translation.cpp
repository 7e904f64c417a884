#include "nes/translation.hpp"

#include <algorithm>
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
    place_entries(code, fixed.code.get(), &fixed.entries[kProgramStart]);
  }
  return translation;
}

// Translated code leaves whenever the program's banks change, so the pages hold while it runs.
void Translation::follow_banks(Context& context) const {
  Board& board = context.machine.state.board;
  Pages& pages = context.pages;
  const auto way_out = [&](int page) { return page_item(fixed_.entries.data(), page); };
  if (!context.has_pages) {
    pages = {};
    for (int page = 0; page < Pages::kCount; ++page) pages.entries[page] = way_out(page);
    constexpr int kPage = kWorkRamStart / kProgramBank;
    pages.readable[kPage] = pages.writable[kPage] = page_item(board.work_ram, kPage);
  }
  if (!context.has_pages || std::memcmp(context.banks, board.banks.program, kSlots)) {
    for (int slot = 0, page = kFirstSlot; slot < kSlots; ++slot, ++page) {
      const int bank = context.banks[slot] = board.banks.program[slot];
      const Unit* unit = banks_[bank * kSlots + slot].load(std::memory_order_acquire);
      pages.readable[page] = page_item(cartridge_.program_bank(bank), page);
      pages.entries[page] = unit ? page_item(unit->entries.data(), page) : way_out(page);
    }
    context.has_pages = true;
  }
  const int page = (context.registers.pc & 0xffff) / kProgramBank, slot = page - kFirstSlot;
  if (slot >= 0 && pages.entries[page] == way_out(page)) {
    pages.entries[page] =
        page_item(translate_bank(slot, context.banks[slot])->entries.data(), page);
  }
}

const Translation::Unit* Translation::translate_bank(int slot, int bank) const {
  const std::lock_guard lock(translating_);
  std::atomic<const Unit*>& known = banks_[bank * kSlots + slot];
  if (known) return known;
  const MachineCode code = translate(cartridge_, cartridge_.program_bank(bank),
                                     kProgramStart + slot * kProgramBank, kProgramBank);
  Unit& unit = units_.emplace_back(Unit{make_executable(code.bytes), fixed_.entries});
  if (unit.code) place_entries(code, unit.code.get(), unit.entries.data());
  return known = &unit;
}

}  // namespace nes
