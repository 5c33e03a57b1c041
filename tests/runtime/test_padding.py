from jaxphase.runtime.padding import bucket


def test_sizes_fall_into_a_few_buckets_that_hold_them():
    assert sorted({bucket(size, 64) for size in range(300)}) == [64, 96, 128, 192, 256, 384]
    assert sorted({bucket(size, 8, steps=1) for size in range(40)}) == [8, 16, 32, 64]
    for size in range(1, 200_000, 997):
        room = bucket(size, 1024, steps=4, block=1024)
        assert room % 1024 == 0 and size <= room < 1.25 * size + 1024
