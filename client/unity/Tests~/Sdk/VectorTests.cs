using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    public static class VectorTests
    {
        /// <summary>Reads lines of "poly1305 KEY TEXT TAG" and "aead KEY NONCE ASSOCIATED TEXT SEALED", in hex or "-".</summary>
        [Test]
        public static void Cipher(string[] none)
        {
            int count = 0;
            for (string line; (line = Console.ReadLine()) != null; count++)
            {
                byte[][] v = line.Split(' ').Skip(1).Select(word => Hex.Parse(word.Trim('-'))).ToArray();
                if (line.StartsWith("aead", StringComparison.Ordinal)) Aead(v[0], v[1], v[2], v[3], v[4]);
                else Check.Equal(Hex.Of(v[2]), Hex.Of(Tag(v[0], v[1])), "the tag of " + line);
            }
            Console.Write(count);
        }

        /// <summary>Takes the path of docs/protocol.md.</summary>
        [Test]
        public static void Frames(string[] args)
        {
            var stage = new Stage();
            var link = new Link(stage.Client.Loop, stage, Stage.HopTo("n"), null);
            // The client's side: a request, and then it repeats each chunk, reliably and not.
            link.Open().Then(opened => link.Ask(new Any().Pack(new GetProfile()), Micros.Second));
            link.Tend = () => link.Channels.Deliver(chunk =>
            {
                link.SendChunk((int)chunk.Channel, new ArraySegment<byte>(chunk.Data.ToArray()), true);
                link.SendChunk((int)chunk.Channel, new ArraySegment<byte>(chunk.Data.ToArray()), false);
            }, 0);
            Pipe socket = null;
            foreach (Vector v in Read(args[0], "frames"))
            {
                if (v.Json.Contains("hello"))
                {
                    if (socket != null) socket.Broken = true;
                    stage.Until(() => stage.Dialled.Count > 0, "a socket");
                    (socket = stage.Dialled.Dequeue()).Silent = true;
                }
                if (!v.FromClient) socket.ToClient.Add(v.Bytes, 0, v.Bytes.Length);
                stage.Client.Poll();
                if (!v.FromClient) continue;
                byte[] got;
                while (new Frame().Decode(got = socket.NextBytes()).Ping != null) { }
                Check.Equal(Hex.Of(v.Bytes), got.Length.ToString("x8") + Hex.Of(got), v.Json);
            }
            Check.Equal(Code.Finished, link.Error?.Code);
        }

        [Test]
        public static void Datagrams(string[] args)
        {
            var link = new LinkState();
            var path = new DatagramPath(link, Stage.Keys());
            Pong pong = null;
            foreach (Vector v in Read(args[0], "datagrams"))
            {
                if (!v.FromClient)
                {
                    pong = path.Open(v.Bytes, v.Bytes.Length).Pong;
                    Check.Equal(v.Json, $"{{\"pong\":{{\"token\":\"{pong.Token}\",\"clockUs\":\"{pong.ClockUs}\",\"challenge\":\"{pong.Challenge}\"}}}}");
                    continue;
                }
                var chunk = new Frame { Chunk = new Chunk { Channel = 2, Data = Hex.Parse("6869"), Unreliable = true } };
                if (v.Json.Contains("chunk")) link.Number(chunk, Channels.Key(2));
                int size = v.Json.Contains("ping") ? path.Tend(0) : v.Json.Contains("pong") ? path.Echo(pong, 0) : path.Seal(chunk);
                Check.Equal(Hex.Of(v.Bytes), Hex.Of(path.Sealed.Take(size).ToArray()), v.Json);
            }
            Check.True(path.Up(0) && link.Clock.At(0) == new DateTime(2027, 1, 15, 8, 0, 0), "the path is up and the clock is read");
        }

        static void Aead(byte[] key, byte[] nonce, byte[] associated, byte[] text, byte[] sealedText)
        {
            var cipher = new ChaCha20Poly1305(key);
            byte[] data = associated.Concat(text).Concat(new byte[16]).ToArray();
            cipher.Seal(nonce, 0, data, associated.Length, text.Length);
            // A vector of the bare cipher has no tag.
            Check.Equal(Hex.Of(sealedText), Hex.Of(data.Skip(associated.Length).Take(Math.Max(sealedText.Length, text.Length)).ToArray()), "what is sealed");
            for (int i = 0; i < data.Length; i += 1 + data.Length / 20)
            {
                data[i] ^= 1;
                Check.True(!cipher.Open(nonce, 0, data, associated.Length, text.Length), "a changed bit is noticed");
                data[i] ^= 1;
            }
            Check.True(cipher.Open(nonce, 0, data, associated.Length, text.Length), "it opens");
            Check.Equal(Hex.Of(text), Hex.Of(data.Skip(associated.Length).Take(text.Length).ToArray()), "what is opened");
        }

        static byte[] Tag(byte[] key, byte[] text)
        {
            var mac = new Poly1305();
            int whole = text.Length / 16 * 16;
            mac.Begin(key);
            mac.AddPadded(text, 0, whole);
            if (whole < text.Length) mac.AddBlock(text.Concat(new byte[] { 1 }).Concat(new byte[16]).ToArray(), whole, false);
            var tag = new byte[16];
            mac.Finish(tag, 0);
            return tag;
        }

        static List<Vector> Read(string document, string block)
        {
            string text = Regex.Match(File.ReadAllText(document), "```" + block + "\n(.*?)```", RegexOptions.Singleline).Groups[1].Value;
            List<Vector> found = Regex.Matches(text, "^([→←]) (.*)\n((?:  .*\n)+)", RegexOptions.Multiline).Cast<Match>()
                .Select(m => new Vector { FromClient = m.Groups[1].Value == "→", Json = m.Groups[2].Value, Bytes = Hex.Parse(m.Groups[3].Value.Replace("\n", "")) })
                .ToList();
            Check.True(found.Count >= 4, "the document has " + block);
            return found;
        }

        sealed class Vector
        {
            public bool FromClient;
            public string Json;
            public byte[] Bytes;
        }
    }
}
