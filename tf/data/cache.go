package data

import (
	"context"
	"sync/atomic"
)

// Cache keeps the elements in memory, once a pass has read them all. Later
// passes repeat that pass, so shuffle and augment after it. The memory is freed
// when the dataset is collected.
func (d *Dataset) Cache() *Dataset {
	var cache atomic.Pointer[[]element]
	return d.derive(d.lengthAfter(sameLength), func(ctx context.Context, epoch uint64, emit func(element) error) error {
		if cached := cache.Load(); cached != nil {
			for _, e := range *cached {
				if err := emit(e.share()); err != nil {
					return err
				}
			}
			return nil
		}
		var seen []element
		defer func() { closeElements(seen) }()
		err := d.each(ctx, epoch, func(e element) error {
			if err := e.load(ctx); err != nil {
				return err
			}
			seen = append(seen, e.share())
			return emit(e)
		})
		if err == nil && cache.CompareAndSwap(nil, new(seen)) {
			seen = nil
		}
		return err
	}).like(d)
}
