// Package gdb serves gdb's remote protocol for a machine whose engine is the interpreter.
package gdb

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
)

const (
	done     = "OK"
	refused  = "E01"
	sigXCPU  = 24              // gdb's number for a limit
	farewell = 5 * time.Second // how long gdb may take to hang up
)

type server struct {
	m       *sim.Machine
	system  sim.System
	out     io.Writer
	packets <-chan packet

	registers   []register
	breakpoints map[uint64]bool
	newest      uint64 // the breakpoint that was set last
	watchpoints []watchpoint
	hit         string // the part of the stop reply that names the one that was hit
	lastStop    string
	fatal       error // what the program stopped for, if it cannot go on from there
	outcome     error // set once the session is over
}

// Serve lets gdb control a program that is about to start, and returns its outcome as Machine.Run
// does. If gdb detaches the program runs on; if it kills the program or goes away, that is Exit(0).
func Serve(ctx context.Context, m *sim.Machine, system sim.System, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	packets := make(chan packet)
	go func() {
		defer close(packets)
		for r := bufio.NewReader(in); ; {
			p, err := readPacket(r)
			if err != nil {
				return
			}
			select {
			case packets <- p:
			case <-ctx.Done():
				return
			}
		}
	}()

	s := &server{
		m: m, system: system, out: out, packets: packets, registers: registersOf(m),
		breakpoints: map[uint64]bool{}, lastStop: stopReply(sim.SIGTRAP),
	}
	for s.outcome == nil {
		select {
		case <-ctx.Done():
			return m.Interrupted()
		case p, open := <-packets:
			switch {
			case !open:
				return sim.Exit(0)
			case p.text == "k":
				s.send("+")
				s.outcome = sim.Exit(0)
			case strings.HasPrefix(p.text, "vKill"):
				s.send("+" + frame(done))
				s.outcome = sim.Exit(0)
			case p.damaged:
				s.send("-")
			case p.text == "D":
				s.send("+" + frame(done))
				m.SetBreakpoints(nil)
				m.Observe(nil)
				return m.Run(ctx, system)
			case p.text != interrupt:
				s.send("+")
				s.send(frame(s.answer(ctx, p.text)))
			}
		}
	}
	// gdb still has the last reply to acknowledge, and would complain of a broken pipe.
	select {
	case <-packets:
	case <-time.After(farewell):
	}
	return s.outcome
}

func (s *server) send(text string) {
	if _, err := io.WriteString(s.out, text); err != nil && s.outcome == nil {
		s.outcome = fmt.Errorf("cannot answer gdb: %w", err)
	}
}

// numbers reads the hexadecimal numbers that open a request, as in "1000,4:", and returns the rest.
func numbers(text string, into ...*uint64) (rest string, ok bool) {
	for _, number := range into {
		end := strings.IndexAny(text+",", ",:=;")
		var err error
		if *number, err = strconv.ParseUint(text[:end], 16, 64); err != nil {
			return "", false
		}
		text = text[min(end+1, len(text)):]
	}
	return text, true
}

// answer gives the empty reply for what is not supported, as the protocol asks.
func (s *server) answer(ctx context.Context, request string) string {
	if request == "" {
		return ""
	}
	switch args := request[1:]; request[0] {
	case '?':
		return s.lastStop
	case 'c', 's', 'C', 'S':
		return s.resume(ctx, request[0])
	case 'g':
		var data []byte
		for _, r := range s.registers[:s.m.Set.NumX()+1] {
			data = append(data, r.read()...)
		}
		return hex.EncodeToString(data)
	case 'p', 'P':
		return s.register(args)
	case 'm', 'M':
		return s.memory(args)
	case 'Z', 'z':
		return s.point(args, request[0] == 'Z')
	case 'H', 'T':
		return done
	}
	if action, ok := strings.CutPrefix(request, "vCont;"); ok && action != "" {
		return s.resume(ctx, action[0])
	}
	if window, ok := strings.CutPrefix(request, "qXfer:features:read:target.xml:"); ok {
		return s.description(window)
	}
	if encoded, ok := strings.CutPrefix(request, "qRcmd,"); ok {
		command, err := hex.DecodeString(encoded)
		if err != nil {
			return refused
		}
		return hex.EncodeToString([]byte(s.monitor(string(command))))
	}
	switch name, _, _ := strings.Cut(request, ":"); name {
	case "qSupported":
		return fmt.Sprintf("PacketSize=%x;qXfer:features:read+;vContSupported+;swbreak+", largestPacket)
	case "vCont?":
		return "vCont;c;C;s;S"
	case "qAttached":
		return "0"
	}
	return ""
}

func (s *server) description(window string) string {
	var offset, length uint64
	if _, ok := numbers(window, &offset, &length); !ok {
		return refused
	}
	text := describe(s.m, s.registers)
	if text = text[min(offset, uint64(len(text))):]; length < uint64(len(text)) {
		return "m" + text[:length]
	}
	return "l" + text
}

func (s *server) register(args string) string {
	var number uint64
	value, ok := numbers(args, &number)
	if !ok || number >= uint64(len(s.registers)) {
		return refused
	}
	r := &s.registers[number]
	if value == "" {
		return hex.EncodeToString(r.read())
	}
	data, err := hex.DecodeString(value)
	if err != nil || len(data) != r.size {
		return refused
	}
	r.write(data)
	return done
}

func (s *server) memory(args string) string {
	var address, length uint64
	value, ok := numbers(args, &address, &length)
	if !ok {
		return refused
	}
	if !strings.Contains(args, ":") {
		data := make([]byte, min(length, largestPacket/2))
		if s.m.Mem.Far.Read(address, data) != nil || s.m.Set.XLEN == 64 && !s.m.Mem.Far.IsNear(address) {
			return refused
		}
		return hex.EncodeToString(data)
	}
	data, err := hex.DecodeString(value)
	if err != nil || uint64(len(data)) != length || s.m.Mem.Patch(address, data) != nil {
		return refused
	}
	return done
}

// The kinds of point. The first two are breakpoints.
const writeWatchpoint, readWatchpoint, accessWatchpoint = 2, 3, 4

type watchpoint struct {
	kind, address, length uint64
	// seen holds the bytes as they last were, by which a system call's writes are noticed.
	seen []byte
}

func (w *watchpoint) reply() string {
	name := map[uint64]string{writeWatchpoint: "watch", readWatchpoint: "rwatch", accessWatchpoint: "awatch"}[w.kind]
	return fmt.Sprintf("%s:%x;", name, w.address)
}

// point sets or clears a breakpoint or a watchpoint.
func (s *server) point(args string, set bool) string {
	var w watchpoint
	if _, ok := numbers(args, &w.kind, &w.address, &w.length); !ok || w.kind > accessWatchpoint {
		return ""
	}
	if w.kind < writeWatchpoint {
		if s.breakpoints[w.address] = true; set {
			s.newest = w.address
		} else {
			delete(s.breakpoints, w.address)
		}
		s.m.SetBreakpoints(s.breakpoints)
		return done
	}
	s.watchpoints = slices.DeleteFunc(s.watchpoints, func(old watchpoint) bool {
		return old.kind == w.kind && old.address == w.address && old.length == w.length
	})
	if data, _ := s.m.Mem.Readable(w.address, min(w.length, largestPacket)); set {
		w.seen = bytes.Clone(data)
		s.watchpoints = append(s.watchpoints, w)
	}
	if len(s.watchpoints) == 0 {
		s.m.Observe(nil)
	} else {
		s.m.Observe(s.observe)
	}
	return done
}

func (s *server) observe(a interp.Access) {
	for _, w := range s.watchpoints {
		overlaps := a.Address < w.address+w.length && w.address < a.Address+uint64(a.Size)
		if overlaps && (w.kind == accessWatchpoint || a.Store == (w.kind == writeWatchpoint)) {
			s.hit = w.reply()
		}
	}
}

func stopReply(signal sim.Signal) string { return fmt.Sprintf("T%02x", gdbSignal(signal)) }

// gdbSignal translates the signals that gdb numbers otherwise than Linux: SIGBUS, SIGUSR1 and SIGUSR2.
func gdbSignal(signal sim.Signal) int {
	if other, ok := map[sim.Signal]int{sim.SIGBUS: 10, 10: 30, 12: 31}[signal]; ok {
		return other
	}
	return int(signal)
}

// resume steps or continues. In upper case gdb passes on the signal that the program stopped with.
func (s *server) resume(ctx context.Context, action byte) string {
	fault, isFault := errors.AsType[*sim.Fault](s.fatal)
	if s.fatal != nil && (!isFault || action < 'a') {
		if s.outcome = s.fatal; isFault {
			return fmt.Sprintf("X%02x", gdbSignal(fault.Signal))
		}
		return fmt.Sprintf("X%02x", sigXCPU)
	}

	running, stop := context.WithCancel(ctx)
	watcher := make(chan struct{})
	go func() {
		defer close(watcher)
		// While the program runs, gdb sends nothing but an interrupt.
		select {
		case <-s.packets:
			stop()
		case <-running.Done():
		}
	}()
	watched, err := s.run(running, action == 's' || action == 'S' || s.isGuessedStep())
	interrupted := running.Err() != nil
	stop()
	<-watcher

	s.fatal, s.lastStop = nil, stopReply(sim.SIGTRAP)+watched
	fault, isFault = errors.AsType[*sim.Fault](err)
	switch exit, isExit := errors.AsType[sim.Exit](err); {
	case err == nil:
	case errors.Is(err, sim.ErrBreakpoint):
		s.lastStop += "swbreak:;"
	case isExit:
		s.outcome, s.lastStop = exit, fmt.Sprintf("W%02x", int(exit))
	case isFault:
		s.fatal, s.lastStop = fault, stopReply(fault.Signal)
	case interrupted:
		s.lastStop = stopReply(sim.SIGINT)
	default:
		s.fatal, s.lastStop = err, stopReply(sigXCPU)
	}
	return s.lastStop
}

// isGuessedStep reports whether gdb means to step over an extension's jump. For a Linux program it
// steps by setting a breakpoint and continuing, and takes what it does not know to fall through.
func (s *server) isGuessedStep() bool {
	var in hart.Instruction
	_, ok := s.m.Decode(s.m.PC, &in)
	after := s.m.PC + uint64(in.Length)
	return ok && in.Fetched.Ext.Custom() && s.newest == after && s.breakpoints[after] && !in.Base.IsVector() && in.Base.Behaviour().Jumps
}

// run also returns the part of the stop reply that names a watchpoint, if one was hit.
func (s *server) run(ctx context.Context, step bool) (watched string, err error) {
	switch {
	case !step && s.breakpoints[s.m.PC]:
		return "", sim.ErrBreakpoint
	case !step && len(s.watchpoints) == 0:
		return "", s.m.Run(ctx, s.system)
	}
	for s.hit = ""; ; {
		if err = s.m.Step(ctx, s.system); step && errors.Is(err, sim.ErrBreakpoint) {
			err = nil
		}
		for _, w := range s.watchpoints {
			if now, _ := s.m.Mem.Readable(w.address, uint64(len(w.seen))); w.kind != readWatchpoint && now != nil && !bytes.Equal(now, w.seen) {
				copy(w.seen, now)
				s.hit = w.reply()
			}
		}
		if s.hit != "" && errors.Is(err, sim.ErrBreakpoint) {
			err = nil
		}
		if step || err != nil || s.hit != "" {
			return s.hit, err
		}
	}
}
