/* The expected values are Python 3.11's, whose hash of bytes is SipHash-1-3:
 *
 *   PYTHONHASHSEED=SEED python3 -c 'print(hex(hash(bytes(range(200, 200 + LENGTH))) % 2**64))' */
#include "memory/table.h"

#include <criterion/criterion.h>

static const siphash_key key_of_seed[] = {{0, 0}, {0xaed66ce184be2329U, 0xebe9bbf1f1499052U}};

static const struct {
    size_t length;
    uint64_t by_seed[2];
} vectors[] = {
    {1, {0xacc5b14672913377U, 0x19858e313e6fcd0bU}},  {2, {0x89fb173eddc87390U, 0x7007949f50da217eU}},
    {3, {0xcc7239ea5a97bc11U, 0x322b81d179a1498aU}},  {4, {0xdf570799836e14f2U, 0xdaf130eaedbaa481U}},
    {5, {0x5b0c8d4db962556cU, 0xb2b3a62f4b3289d5U}},  {6, {0x56c4ccb3b95b56d6U, 0x16b7011b6556e038U}},
    {7, {0x01da86b5af620af0U, 0x087a1441acc824e7U}},  {8, {0x5e4d1c99a5ab8209U, 0x96bb66a9abb2afe8U}},
    {9, {0x49d28a1288bdde81U, 0x7836af8a39daf886U}},  {15, {0x95ecf83e0030681cU, 0xe0b8acbd613ec238U}},
    {16, {0x2acef1f4ba95d1f2U, 0xcbd55df2d3eb8c14U}}, {17, {0x1740f824d4a90a4eU, 0x98eb4e81af62468bU}},
    {55, {0xfa2843bf92e8c10cU, 0x9aadb9b589a7f93dU}},
};

Test(siphash, agrees_with_python_at_every_alignment) {
    unsigned char buffer[64];
    for (size_t shift = 0; shift < 8; shift++) {
        for (size_t at = 0; at < sizeof buffer; at++) {
            buffer[at] = (unsigned char)(200 + at - shift);
        }
        for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
            for (size_t seed = 0; seed < 2; seed++) {
                cr_assert_eq(siphash(key_of_seed[seed], buffer + shift, vectors[i].length),
                             vectors[i].by_seed[seed], "length %zu, seed %zu", vectors[i].length, seed);
            }
        }
    }
}
