package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"net/http"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	roundSize    = 50 // deliveries for one round of training
	heldOut      = 10 // of them, to judge it
	steps        = 500
	learningRate = 0.01
)

type delivery struct{ KM, Stops, Minutes float32 }

// trainer has a copy of the model of its own, so requests never see half a round.
type trainer struct {
	model      *saving.Model
	signature  *saving.Signature
	manager    *serving.Manager
	deliveries chan delivery
}

func newTrainer(ctx context.Context, files fs.FS, manager *serving.Manager) (*trainer, error) {
	model, err := saving.LoadFS(ctx, files, saving.LoadOptions{})
	if err != nil {
		return nil, err
	}
	signature, err := model.Signature(saving.DefaultSignature)
	return &trainer{model, signature, manager, make(chan delivery, 100*roundSize)}, err
}

func (t *trainer) receive(w http.ResponseWriter, r *http.Request) {
	var reported []delivery
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&reported); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, d := range reported {
		select {
		case t.deliveries <- d:
		case <-r.Context().Done():
			return
		}
	}
	w.WriteHeader(http.StatusAccepted)
}

func (t *trainer) run(ctx context.Context) {
	for {
		round := make([]delivery, roundSize)
		for i := range round {
			select {
			case round[i] = <-t.deliveries:
			case <-ctx.Done():
				return
			}
		}
		if err := t.improve(ctx, round[heldOut:], round[:heldOut]); err != nil {
			log.Print("the model stays as it is: ", err)
		}
	}
}

// improve trains and publishes, or else puts the weights back.
func (t *trainer) improve(ctx context.Context, training, test []delivery) (err error) {
	for _, v := range t.model.Variables() {
		former := v.Read(nil)
		defer func() {
			if err != nil {
				err = errors.Join(err, v.Assign(nil, former))
			}
		}()
	}
	s := tf.NewScope(ctx)
	before, err := tf.Value[float32](t.loss(s, test))
	if err != nil {
		return err
	}
	step := tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		return nil, t.descend(s, training)
	}, tf.FunctionOptions{})
	defer step.Close()
	for range steps {
		if _, err := step.Call(s); err != nil {
			return err
		}
	}
	after, err := tf.Value[float32](t.loss(s, test))
	if err != nil {
		return err
	}
	if better := after < before; !better {
		return errors.New("training did not help on the deliveries held out")
	}
	version, err := t.manager.PublishLive(ctx, modelName, t.model.Export)
	if err == nil {
		log.Printf("version %d is off by %.1f minutes, down from %.1f", version, after, before)
	}
	return err
}

// loss is the mean error in minutes.
func (t *trainer) loss(s *tf.Scope, deliveries []delivery) *tf.Tensor {
	var orders, minutes []float32
	for _, d := range deliveries {
		orders, minutes = append(orders, d.KM, d.Stops), append(minutes, d.Minutes)
	}
	return t.estimate(s, tf.FromSlice(orders, -1, 2)).Sub(minutes).Abs().Mean()
}

func (t *trainer) estimate(s *tf.Scope, orders *tf.Tensor) *tf.Tensor {
	outputs, err := t.signature.Call(s, tf.Named{"order": orders})
	if err != nil {
		return tf.Failed(err)
	}
	return outputs["minutes"]
}

func (t *trainer) descend(s *tf.Scope, deliveries []delivery) error {
	tape := gradients.NewTape(s)
	defer tape.Close()
	variables := t.model.Variables()
	grads, err := tape.Gradient(t.loss(tape.Scope(), deliveries), gradients.Variables(variables)...)
	for i := 0; err == nil && i < len(variables); i++ {
		err = variables[i].AssignSub(s, grads[i].Dense().Mul(learningRate))
	}
	return err
}
