using System;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Threading;

namespace Muster
{
    /// <summary>Gets a bundle over HTTP. Only Cancel may be called from another thread.</summary>
    sealed class ContentDownload
    {
        const int Tries = 5, FirstBackOffMs = 50;

        readonly RemoteCertificateValidationCallback checkCertificate;
        readonly int stallMs;
        readonly object gate = new object(); // guards the next two
        bool cancelled;
        HttpWebRequest current;

        public ContentDownload(RemoteCertificateValidationCallback checkCertificate, int stallMs)
        {
            this.checkCertificate = checkCertificate;
            this.stallMs = stallMs;
        }

        public void Cancel()
        {
            HttpWebRequest request;
            lock (gate)
            {
                cancelled = true;
                request = current;
                Monitor.PulseAll(gate);
            }
            if (request != null) ThreadPool.QueueUserWorkItem(_ => request.Abort());
        }

        /// <summary>Waits, unless it is cancelled, and then throws.</summary>
        public void Pause(int ms)
        {
            lock (gate)
            {
                if (!cancelled) Monitor.Wait(gate, ms);
                if (cancelled) throw new OperationCanceledException();
            }
        }

        /// <summary>Blocks. It tries again, since behind one address may be a Login that stops or has another version.</summary>
        public byte[] Get(string url, int size, string digest)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out Uri address) || address.Scheme != "http" && address.Scheme != "https")
            {
                throw new IOException("that is no HTTP address");
            }
            var packed = new byte[size];
            var random = new Random();
            for (int attempt = 1; ; attempt++)
            {
                try
                {
                    if (Fill(address, packed) && GameData.DigestOf(packed) == digest) return packed;
                    throw new IOException("what came is not what the server named; a proxy or a cache may have changed it");
                }
                catch (Exception) when (attempt < Tries)
                {
                    Pause(random.Next(FirstBackOffMs << attempt));
                }
            }
        }

        // Returns false if the body has another length.
        bool Fill(Uri address, byte[] packed)
        {
            HttpWebRequest request = WebRequest.CreateHttp(address);
            request.Proxy = null; // the link takes none either, and finding one can take seconds
            request.KeepAlive = false;
            request.MaximumAutomaticRedirections = 10;
            request.AutomaticDecompression = DecompressionMethods.GZip;
            request.Timeout = request.ReadWriteTimeout = stallMs;
            if (checkCertificate != null) request.ServerCertificateValidationCallback = checkCertificate;
            lock (gate)
            {
                if (cancelled) throw new OperationCanceledException();
                current = request;
            }
            try
            {
                using (var response = (HttpWebResponse)request.GetResponse())
                {
                    if (response.StatusCode != HttpStatusCode.OK) throw new IOException("it answers " + (int)response.StatusCode);
                    Stream body = response.GetResponseStream();
                    for (int have = 0, got; have < packed.Length; have += got)
                    {
                        if ((got = body.Read(packed, have, packed.Length - have)) == 0) return false;
                    }
                    return body.ReadByte() < 0;
                }
            }
            catch (WebException e) when (e.Status == WebExceptionStatus.Timeout)
            {
                throw new IOException($"nothing came for {stallMs} ms");
            }
            catch (WebException e) when (e.Response is HttpWebResponse)
            {
                using (var refusal = (HttpWebResponse)e.Response) throw new IOException("it answers " + (int)refusal.StatusCode);
            }
            finally
            {
                request.Abort(); // or a body that never ends would keep its socket
            }
        }
    }
}
