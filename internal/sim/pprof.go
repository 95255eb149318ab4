package sim

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
)

// This file writes pprof's format, which is profile.proto, compressed. pprof's own package would do that too, but it
// compiles regular expressions when a program starts, which was a twentieth of a small compilation. The tests read with it.

// The numbers of the fields of profile.proto, by message.
const (
	profileSampleType, profileSample, profileMapping, profileLocation = 1, 2, 3, 4
	profileFunction, profileString, profileComment, profileDefault    = 5, 6, 13, 14

	valueType, valueUnit                     = 1, 2
	sampleLocation, sampleValue, sampleLabel = 1, 2, 3
	labelKey, labelText                      = 1, 2

	mappingID, mappingLimit, mappingFile                  = 1, 3, 5
	mappingHasFunctions, mappingHasFiles, mappingHasLines = 7, 8, 9

	locationID, locationMapping, locationAddress, locationLine = 1, 2, 3, 4
	lineFunction, lineNumber                                   = 1, 2
	functionID, functionName, functionSystemName, functionFile = 1, 2, 3, 4
)

// message is a protocol buffer, so far. Its fields may come in any order.
type message []byte

func (m message) number(field int, n uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, uint64(field<<3)), n)
}

func (m message) bytes(field int, content []byte) message {
	const hasLength = 2
	return append(binary.AppendUvarint(binary.AppendUvarint(m, uint64(field<<3|hasLength)), uint64(len(content))), content...)
}

// pprofFile is a profile of one program.
type pprofFile struct {
	encoded              message
	strings              map[string]uint64
	functions, locations uint64 // the last ID of each
}

const onlyMapping = 1

// newPprofFile starts the profile of a program whose addresses lie below limit.
func newPprofFile(program string, limit uint64, comment, defaultType string) *pprofFile {
	p := &pprofFile{strings: map[string]uint64{}}
	p.intern("") // which the format wants first
	p.add(profileMapping, message{}.number(mappingID, onlyMapping).number(mappingLimit, limit).number(mappingFile, p.intern(program)).
		number(mappingHasFunctions, 1).number(mappingHasFiles, 1).number(mappingHasLines, 1))
	commentIndex, typeIndex := p.intern(comment), p.intern(defaultType)
	p.encoded = p.encoded.number(profileComment, commentIndex).number(profileDefault, typeIndex)
	return p
}

func (p *pprofFile) add(field int, content []byte) { p.encoded = p.encoded.bytes(field, content) }

// intern returns the index of a string in the profile's table.
func (p *pprofFile) intern(text string) uint64 {
	index, known := p.strings[text]
	if !known {
		index = uint64(len(p.strings))
		p.strings[text] = index
		p.add(profileString, []byte(text))
	}
	return index
}

// addCountType names the next of the values that every sample has.
func (p *pprofFile) addCountType(name string) {
	p.add(profileSampleType, message{}.number(valueType, p.intern(name)).number(valueUnit, p.intern("count")))
}

func (p *pprofFile) addFunction(name, file string) (id uint64) {
	p.functions++
	p.add(profileFunction, message{}.number(functionID, p.functions).number(functionName, p.intern(name)).
		number(functionSystemName, p.intern(name)).number(functionFile, p.intern(file)))
	return p.functions
}

func (p *pprofFile) addLocation(address, function uint64, line int) (id uint64) {
	p.locations++
	p.add(profileLocation, message{}.number(locationID, p.locations).number(locationMapping, onlyMapping).number(locationAddress, address).
		bytes(locationLine, message{}.number(lineFunction, function).number(lineNumber, uint64(line))))
	return p.locations
}

// addSample takes the locations of a stack, innermost first, and one label.
func (p *pprofFile) addSample(stack []uint64, values []int64, key, text string) {
	var sample message
	for _, id := range stack {
		sample = sample.number(sampleLocation, id)
	}
	for _, value := range values {
		sample = sample.number(sampleValue, uint64(value))
	}
	p.add(profileSample, sample.bytes(sampleLabel, message{}.number(labelKey, p.intern(key)).number(labelText, p.intern(text))))
}

func (p *pprofFile) write(w io.Writer) error {
	compressor := gzip.NewWriter(w)
	_, err := compressor.Write(p.encoded)
	return errors.Join(err, compressor.Close())
}
